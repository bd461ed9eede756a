#include "layer/trip/trip.hpp"

#include "layer/hold/holding.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/send/streams.hpp"
#include "layer/trip/operands.hpp"

#include <algorithm>
#include <cstring>

namespace capgraph::detail {
namespace {

/// Beyond this, what the driver's own wait adds is negligible. That wait also finds a fault.
constexpr std::chrono::milliseconds longest_poll{1};

/// Calls that went without a `Staging`, since one was last tried for.
std::atomic<int> wants{0};

void set_up_staging_if_wanted(ThreadState& state) {
  // It takes about a millisecond, so a program must first have shown that it has a loop.
  if (wants.load(std::memory_order_relaxed) < (state.is_known_loop() ? 4 : 48)) return;
  StreamState& stream = *state.gatherer.latest_stream();
  wants = 0;
  Stopwatch watch;
  stream.if_idle([&] { Staging::set_up(stream.context, memory_limit()); });
  Record record;
  record.is_new = Staging::of(stream.context) != nullptr;
  record.building = watch.lap();
  state.add(record);
  enforce_memory_limit();
}

}  // namespace

void note_want_of_staging() noexcept { wants.fetch_add(1, std::memory_order_relaxed); }

void end_wait() noexcept {
  ThreadState* const state = this_thread.state;
  if (state != nullptr && state->holds() && state->gatherer.latest_stream() != nullptr) {
    set_up_staging_if_wanted(*state);
    if (state->innermost_scope() != nullptr) SoleStream::try_to_begin(*state);
  }
  note_resting();
}

Trip::~Trip() {
  if (mailbox_ != nullptr) staging_.give_back(*mailbox_);
}

bool Trip::hold(const OwnLaunch& launch, bool is_unasked) {
  Gatherer& gatherer = state_.gatherer;
  const StreamState& stream = *gatherer.latest_stream();
  const HeldOwnLaunch held{stream.handle, stream.context, launch,
                           is_unasked ? has_sole_use : nullptr};
  return gatherer.append(held) ||
         (runs_work(held.stream) && may_hold(state_) && gatherer.begin_segment(held));
}

bool Trip::move(MoveArguments arguments) {
  if (arguments.signal == 0 || arguments.bytes <= Staging::most_bytes_with_signal) {
    return hold(staging_.move(arguments));
  }
  const MoveArguments signal{
      0, 0, std::exchange(arguments.signal, 0), arguments.number, 0, {}, arguments.fences};
  return hold(staging_.move(arguments)) && hold(staging_.move(signal));
}

template <class Visit>
void Trip::for_each_word(std::size_t read, Visit visit) const {
  const std::size_t first = read * FetchArguments::words_per_read;
  for (std::size_t offset = 0; offset < reads_.ranges[read].bytes; offset += 4) {
    visit((*mailbox_)[first + (offset / 4)], offset);
  }
}

bool Trip::fetch(std::optional<AddressRange> wanted, const Reads& habitual) {
  if (wanted) reads_.add(*wanted);
  for (const AddressRange range : habitual) {
    // It may have been freed since.
    if (find_device_range(range, sole_->context())) reads_.add(range);
  }
  mailbox_ = reads_.count > 0 ? staging_.take_mailbox() : nullptr;
  if (mailbox_ == nullptr) return false;
  const bool fences = sole_ != nullptr && sole_->shares_host_memory();
  FetchArguments arguments{staging_.on_device(mailbox_), {}, {}, fences ? 1U : 0U};
  for (std::size_t i = 0; i < reads_.count; ++i) {
    arguments.from[i] = reads_.ranges[i].begin;
    arguments.bytes[i] = static_cast<std::uint32_t>(reads_.ranges[i].bytes);
    for_each_word(i, [](auto& word, std::size_t) { word.store(0, std::memory_order_relaxed); });
  }
  return hold(staging_.fetch(arguments), reads_.count > (wanted ? 1U : 0U));
}

bool Trip::has_fetched() const noexcept {
  bool all = true;
  for (std::size_t i = 0; i < reads_.count && all; ++i) {
    for_each_word(i, [&](const auto& word, std::size_t) {
      all = all && word.load(std::memory_order_acquire) >= FetchArguments::arrived;
    });
  }
  return all;
}

void Trip::copy_out(std::size_t read, void* to) const noexcept {
  for_each_word(read, [&](const auto& word, std::size_t offset) {
    const auto value = static_cast<std::uint32_t>(word.load(std::memory_order_relaxed));
    std::memcpy(static_cast<std::byte*>(to) + offset, &value,
                std::min(sizeof value, reads_.ranges[read].bytes - offset));
  });
}

template <class HasArrived>
CUresult Trip::await(HasArrived has_arrived) {
  Gatherer& gatherer = state_.gatherer;
  gatherer.send_own(call_);
  const CUresult earlier = gatherer.take_error();
  const StreamState& stream = *gatherer.latest_stream();
  Stopwatch watch;
  bool polled = false;
  // A graph that is waiting to be built needs the driver to know that the GPU is idle.
  if (sole_ != nullptr && sole_->traits().polls && !stream.has_postponed()) {
    constexpr unsigned looks_per_reading = 256;
    for (unsigned looks = 1; !(polled = has_arrived()); ++looks) {
      if (looks % looks_per_reading == 0 && read_clock() - watch.last() >= longest_poll) break;
    }
  }
  CUresult status = CUDA_SUCCESS;
  if (polled) {
    sole_->note_gain();
    state_.count(&Savings::polled_waits);
  } else {
    const DriverAccess access(stream.context);
    status = real_driver().stream_synchronize(stream.handle);
  }
  if (sole_ != nullptr) status == CUDA_SUCCESS ? sole_->note_finished(polled) : end_sole_use(call_);
  state_.note_wait(watch);
  return status != CUDA_SUCCESS ? status : earlier;
}

std::optional<CUresult> Trip::await_fetch(void* to) {
  const CUresult status = await([&] { return has_fetched(); });
  if (!has_fetched()) return status != CUDA_SUCCESS ? std::optional(status) : std::nullopt;
  if (to != nullptr) copy_out(0, to);
  for (std::size_t i = to != nullptr ? 1 : 0; i < reads_.count; ++i) {
    copy_out(i, sole_->keep_fetched(reads_.ranges[i]));
  }
  return status;
}

CUresult Trip::await_result_signal() {
  return await([&] { return sole_->has_result_signal(); });
}

}  // namespace capgraph::detail
