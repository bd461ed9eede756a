#include "layer/send/stream_state.hpp"

#include "common/hash.hpp"
#include "common/wait_until.hpp"
#include "layer/send/precedence.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

std::atomic<std::uint64_t> attribute_changes{1};
std::atomic<bool> has_nvlink_hint{false};

constexpr const char* unreadable_attributes =
    "the driver wouldn't tell a stream's priority, which a graph must be given. So that stream's "
    "launches went one by one.";

void keep_first(CUresult& first, CUresult status) {
  if (first == CUDA_SUCCESS) first = status;
}

std::size_t count_kernels(const Tape& tape) {
  return static_cast<std::size_t>(
      std::count_if(tape.steps().begin(), tape.steps().end(),
                    [](const Tape::Step& step) { return step.kind == Tape::Kind::kernel; }));
}

}  // namespace

void note_stream_attributes_changed(std::optional<CUstreamAttrID> attribute) noexcept {
  if (attribute && *attribute == nvlink_hint_id) has_nvlink_hint = true;
  ++attribute_changes;
}

bool StreamState::record_event(CUevent& event, CUstream stream) noexcept {
  if (event == nullptr) {
    const Precedence precedence;
    CUevent made = nullptr;
    if (real_driver().event_create(&made, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
    event = made;
  }
  return real_driver().event_record(event, stream, 0) == CUDA_SUCCESS;
}

void StreamState::count_sent(std::size_t launches, CUstream stream) noexcept {
  constexpr std::size_t launches_per_checkpoint = 1024;
  since_checkpoint_ += launches;
  if (since_checkpoint_ < launches_per_checkpoint) return;
  since_checkpoint_ = 0;
  if (!record_event(checkpoints_[next_checkpoint_], stream)) return;
  next_checkpoint_ = (next_checkpoint_ + 1) % checkpoints_.size();
  may_be_far_ahead_ = true;
}

bool StreamState::wait_for_room() noexcept {
  if (!may_be_far_ahead_.load(std::memory_order_relaxed)) return false;
  may_be_far_ahead_ = false;
  bool waited = false;
  wait_until([&] {
    bool has_room = true;
    with_cache([&](const SegmentCache&) {
      CUevent oldest = checkpoints_[next_checkpoint_];
      has_room = oldest == nullptr || real_driver().event_query(oldest) != CUDA_ERROR_NOT_READY;
    });
    waited |= !has_room;
    return has_room;
  });
  return waited;
}

CUresult StreamState::make_substitute() noexcept {
  if (substitute_ != nullptr) return CUDA_SUCCESS;
  const Precedence precedence;
  // Blocking like the stream that it stands for, so that the legacy stream waits for it.
  CUstream stream = nullptr;
  const CUresult status = real_driver().stream_create(&stream, CU_STREAM_DEFAULT);
  if (status == CUDA_SUCCESS) substitute_ = stream;
  return status;
}

void StreamState::read_attributes() noexcept {
  const std::uint64_t changes = attribute_changes;
  if (attributes_read_at_ == changes) return;
  const Precedence precedence;
  CUresult status =
      read_stream_attributes(real_driver(), handle, attributes_.emplace(), has_nvlink_hint);
  // For launches that go one by one.
  if (status == CUDA_SUCCESS && handle == CU_STREAM_PER_THREAD && changes > 1) {
    status = make_substitute();
    if (status == CUDA_SUCCESS) status = real_driver().stream_copy_attributes(substitute_, handle);
  }
  if (status == CUDA_SUCCESS) {
    attributes_read_at_ = changes;
  } else {
    attributes_.reset();
  }
}

bool StreamState::prepare_to_hold() noexcept {
  const bool per_thread = handle == CU_STREAM_PER_THREAD;
  if (!per_thread && attributes_read_at_ == attribute_changes) return true;
  const std::lock_guard lock(mutex_);
  if (released_) return false;
  const DriverAccess access(context);
  read_attributes();
  return !per_thread || mark(handle);
}

void StreamState::launch_as_graph(Steps& steps, CUstream stream, std::size_t memory_limit,
                                  Record& record, Stopwatch& watch) noexcept {
  if (!attributes_) {
    record.reason = unreadable_attributes;
    return;
  }
  // Changing a stream's attributes sends what it holds, so these are what the launches had.
  Tape& tape = steps.tape;
  std::size_t form =
      mix_bytes(steps.form, attributes_->begin(), attributes_->count * sizeof(CUlaunchAttribute));
  // A graph of one kernel beats a plain launch, but not if it must be patched to another kernel.
  if (record.steps == 1) {
    form = mix(form, reinterpret_cast<std::uintptr_t>(tape.steps()[0].launch.kernel.handle));
  }
  try {
    BuildPermit permit(context, probe_);
    constexpr std::size_t most_steps_of_trip = 8;
    cache_.launch({tape, form, context, *attributes_, stream, memory_limit, permit,
                   steps.known_loop, steps.own_kernels > 0 && record.steps <= most_steps_of_trip},
                  record, watch);
    has_postponed_.store(cache_.has_postponed(), std::memory_order_relaxed);
  } catch (const std::bad_alloc&) {
    cache_ = {};  // One may be half patched.
  }
}

CUresult StreamState::send(Steps& steps, bool on_own_thread, std::size_t memory_limit,
                           Record& record) noexcept {
  Stopwatch watch(record.ended);
  Tape& tape = steps.tape;
  record.steps = tape.steps().size();
  record.kernels = count_kernels(tape) - steps.own_kernels;
  const std::lock_guard lock(mutex_);
  const DriverAccess access(context);
  CUstream stream = handle;
  CUresult status = CUDA_SUCCESS;
  if (handle == CU_STREAM_PER_THREAD && !on_own_thread) {
    if (released_) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    const bool substituted =
        make_substitute() == CUDA_SUCCESS &&
        real_driver().stream_wait_event(substitute_, marker_, 0) == CUDA_SUCCESS;
    awaits_rejoin_ |= substituted;
    // The legacy stream keeps the order too, but waits for other streams.
    stream = substituted ? substitute_ : CU_STREAM_LEGACY;
  }

  if (record.kernels > 0 && !is_closed()) {
    launch_as_graph(steps, stream, memory_limit, record, watch);
  }
  if (record.in_graph) {
    count_sent(record.steps, stream);
  } else {
    for (const Tape::Step& step : tape.steps()) {
      const Submission submission;
      keep_first(status, tape.issue(step, stream, tape_driver()));
    }
  }
  record.launching = watch.lap();
  record.ended = watch.last();
  return status;
}

std::vector<Record> StreamState::build_postponed(std::size_t memory_limit) noexcept {
  std::vector<Record> records;
  if (!has_postponed()) return records;
  if_idle([&] {
    try {
      for (Stopwatch watch; cache_.has_postponed() && SegmentGraph::total_bytes() < memory_limit;) {
        Record& record = records.emplace_back();
        record.built = cache_.build_postponed(context);
        record.building = watch.lap();
      }
    } catch (const std::bad_alloc&) {
      cache_ = {};
    }
    has_postponed_ = false;
  });
  return records;
}

CUresult StreamState::rejoin() noexcept {
  const std::lock_guard lock(mutex_);
  if (released_ || !awaits_rejoin_) return CUDA_SUCCESS;
  const DriverAccess access(context);
  awaits_rejoin_ = false;
  if (mark(substitute_) && real_driver().stream_wait_event(handle, marker_, 0) == CUDA_SUCCESS) {
    return CUDA_SUCCESS;
  }
  return real_driver().stream_synchronize(substitute_);
}

bool StreamState::prepare_for_heir() noexcept {
  const std::lock_guard lock(mutex_);
  if (released_) return false;
  const DriverAccess access(context);
  return runs_work(handle) && mark(handle);
}

bool StreamState::inherit_from(StreamState& closed) noexcept {
  if (closed.context != context) return false;
  bool taken = false;
  // No other thread knows this stream yet, so it needs no lock.
  closed.with_cache([&](SegmentCache& cache) {
    taken = real_driver().event_query(closed.marker_) == CUDA_SUCCESS;
    if (taken) std::swap(cache_, cache);
  });
  return taken;
}

void StreamState::release() noexcept {
  closed_ = true;
  with_cache([&](SegmentCache& cache) {
    cache = {};
    if (substitute_ != nullptr) {
      // The owner can't rejoin from now on.
      if (awaits_rejoin_) real_driver().stream_synchronize(substitute_);
      real_driver().stream_destroy(substitute_);
    }
    for (CUevent event : {marker_, probe_, checkpoints_[0], checkpoints_[1], checkpoints_[2]}) {
      if (event != nullptr) real_driver().event_destroy(event);
    }
    released_ = true;
  });
}

}  // namespace capgraph::detail
