#include "layer/trip/copies.hpp"

#include "layer/hold/sending.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/process/exposure.hpp"
#include "layer/trip/operands.hpp"
#include "layer/trip/trip.hpp"
#include "layer/trip/unwaited.hpp"

#include <cstring>

namespace capgraph::detail {
namespace {

/// The driver's copy engines are quicker for more. It also waits for a larger async upload.
constexpr std::size_t most_bytes = std::size_t{64} << 10U;

/// One copy that the driver is sure to accept, on a stream whose work its thread is holding.
class JoinedCopy {
 public:
  JoinedCopy(const DriverCall& call, const HostCopy& copy, ThreadState& state, Staging& staging,
             SoleStream* sole) noexcept
      : copy_(copy),
        state_(state),
        staging_(staging),
        sole_(sole),
        blocks_(call.rule().stream == CallRule::no_argument),
        is_on_stream_(call.stream() == state.gatherer.latest_stream()->handle),
        trip_(state, staging, sole, call.name()) {}

  [[nodiscard]] std::optional<CUresult> run() { return copy_.is_upload ? upload() : download(); }

  [[nodiscard]] bool has_waited() const noexcept { return has_waited_; }

 private:
  [[nodiscard]] MoveArguments move_of(CUdeviceptr to, CUdeviceptr from) const noexcept {
    return {to, from, 0, 0, static_cast<std::uint32_t>(copy_.bytes()), {}};
  }

  [[nodiscard]] bool may_leave_unwaited() const noexcept {
    return is_on_stream_ && allows_unwaited_transfers();
  }

  std::optional<CUresult> upload() {
    // An async upload reads pinned memory in its turn, and a kernel is slower at that.
    if ((copy_.is_pinned && !blocks_) || copy_.device.is_symbol) return std::nullopt;
    // A blocking upload waits for its stream, so it is free only on an idle one.
    const bool opens = sole_ != nullptr && sole_->may_open_with_upload();
    if (blocks_ ? !opens || has_exposure(Exposure::sharing)
                : !may_leave_unwaited() || (!opens && !state_.gatherer.may_join())) {
      return std::nullopt;
    }
    // Work on another stream must find a blocking upload done.
    std::uint32_t signal = 0;
    if (blocks_) sole_->owe([&](OwedWait& owed, std::size_t) { signal = owed.next_signal(); });
    if (!hold_upload(signal)) return std::nullopt;
    if (blocks_) {
      sole_->owe([&](OwedWait& owed, std::size_t) { owed.owe(signal); });
    } else {
      note_unwaited_transfer();
    }
    if (opens) sole_->note_opening_upload();
    if (sole_ != nullptr) sole_->note_gain();
    return CUDA_SUCCESS;
  }

  /// @param signal zero for none.
  bool hold_upload(std::uint32_t signal) {
    MoveArguments move = move_of(copy_.device.range.begin, 0);
    if (copy_.bytes() <= MoveArguments::payload_bytes) {
      std::memcpy(move.payload, copy_.host, copy_.bytes());
    } else {
      std::byte* const place = sole_ != nullptr ? sole_->reserve(copy_.bytes()) : nullptr;
      if (place == nullptr) return false;
      Staging::fill(place, copy_.host, copy_.bytes());
      move.from = staging_.on_device(place);
    }
    move.signal = signal != 0 ? staging_.on_device(&staging_.pinned().owed_signal) : 0;
    move.number = signal;
    move.fences = 0;
    return trip_.move(move);
  }

  std::optional<CUresult> download() {
    if (sole_ != nullptr && sole_->is_idle()) return read_idle_gpu();
    const bool waits = blocks_ || !copy_.is_pinned;
    const Reads habitual = waits ? begin_wait() : Reads{};
    if ((!waits && !may_leave_unwaited()) || !state_.gatherer.may_join()) return std::nullopt;
    if (!waits) return download_to_pinned();
    if (copy_.bytes() > FetchArguments::most_bytes) return download_through_buffer();
    if (!trip_.fetch(copy_.device.range, habitual)) return std::nullopt;
    has_waited_ = true;
    return trip_.await_fetch(copy_.host);
  }

  Reads begin_wait() {
    const void* const kernel = state_.gatherer.take_last_kernel();
    if (sole_ == nullptr || kernel == nullptr) return {};
    const Reads habitual = sole_->habits().begin_wait(kernel, true);
    return has_exposure(Exposure::sharing) ? Reads{} : habitual;
  }

  std::optional<CUresult> read_idle_gpu() {
    sole_->habits().note_read(copy_.device.range);
    const std::byte* const value = sole_->take_fetched(copy_.device.range);
    if (value == nullptr) return std::nullopt;
    std::memcpy(copy_.host, value, copy_.bytes());
    sole_->note_gain();
    has_waited_ = true;
    return CUDA_SUCCESS;
  }

  bool move_with_result_signal(CUdeviceptr to) {
    MoveArguments move = move_of(to, copy_.device.range.begin);
    move.signal = staging_.on_device(&staging_.pinned().result_signal);
    move.number = sole_->next_result_signal();
    if (!trip_.move(move)) return false;
    sole_->note_result_signal();
    return true;
  }

  std::optional<CUresult> download_to_pinned() {
    const CUdeviceptr to = copy_.host_on_device;
    if (to == 0) return std::nullopt;
    if (sole_ != nullptr) sole_->note_host_write();
    const bool signals = sole_ != nullptr && sole_->traits().polls &&
                         copy_.bytes() <= Staging::most_bytes_with_signal;
    const bool held =
        signals ? move_with_result_signal(to) : trip_.move(move_of(to, copy_.device.range.begin));
    if (!held) return std::nullopt;
    note_unwaited_transfer();
    return CUDA_SUCCESS;
  }

  std::optional<CUresult> download_through_buffer() {
    std::byte* const place = sole_ != nullptr ? sole_->reserve(copy_.bytes()) : nullptr;
    if (place == nullptr || !move_with_result_signal(staging_.on_device(place))) {
      return std::nullopt;
    }
    has_waited_ = true;
    const CUresult status = trip_.await_result_signal();
    if (status == CUDA_SUCCESS) std::memcpy(copy_.host, place, copy_.bytes());
    return status;
  }

  const HostCopy& copy_;
  ThreadState& state_;
  Staging& staging_;
  SoleStream* sole_;
  const bool blocks_;
  const bool is_on_stream_;  ///< If not, it is on the legacy stream, which comes after that.
  Trip trip_;
  bool has_waited_ = false;
};

/// The copy, if its thread's segments may carry it.
std::optional<HostCopy> find_candidate(const DriverCall& call, const CopyCall& copy,
                                       const SoleStream* sole) {
  const ThreadState* const state = this_thread.state;
  if (state == nullptr || copy.bytes > most_bytes || !state->holds() ||
      state->innermost_scope() == nullptr || has_open_capture()) {
    return std::nullopt;
  }
  const bool blocks = call.rule().stream == CallRule::no_argument;
  const StreamState* const stream = state->gatherer.latest_stream();
  if (stream == nullptr || stream->is_closed()) return std::nullopt;
  if (sole == nullptr) {
    const bool could_join = copy.direction != CopyCall::Direction::upload ||
                            (!blocks && state->gatherer.needs_own_send());
    if (could_join && Staging::of(stream->context) == nullptr) note_want_of_staging();
    CUcontext current = nullptr;
    const InsideLayer inside;
    if (!state->gatherer.needs_own_send() ||
        real_driver().ctx_get_current(&current) != CUDA_SUCCESS ||
        !stream->is(call.stream(), current)) {
      return std::nullopt;
    }
  }
  if (blocks && copy.direction == CopyCall::Direction::upload &&
      (sole == nullptr || !sole->may_open_with_upload())) {
    return std::nullopt;
  }
  const auto found = find_host_copy(copy.to, copy.from, copy.bytes, stream->context);
  const auto wrong =
      found && found->is_upload ? CopyCall::Direction::download : CopyCall::Direction::upload;
  return copy.direction != wrong ? found : std::nullopt;
}

}  // namespace

std::optional<CUresult> join_host_copy(const DriverCall& call, const CopyCall& copy) {
  SoleStream* sole = SoleStream::find(call.name());
  const bool follows_uploads = sole != nullptr && call.stream() == CU_STREAM_LEGACY &&
                               sole->may_open_with_upload() &&
                               copy.direction == CopyCall::Direction::upload;
  if (sole != nullptr && !sole->precedes(call.stream()) && !follows_uploads) {
    end_sole_use(call.name());
    sole = nullptr;
  }
  const std::optional<HostCopy> found = find_candidate(call, copy, sole);
  ThreadState* const state = this_thread.state;
  Staging* const staging = !found ? nullptr
                           : sole != nullptr
                               ? &sole->staging()
                               : Staging::of(state->gatherer.latest_stream()->context);
  if (found && staging != nullptr) {
    if (sole == nullptr) send_others_before(call, call.stream());
    std::optional<CUresult> status;
    bool has_waited = false;
    {
      JoinedCopy joined(call, *found, *state, *staging, sole);
      status = joined.run();
      has_waited = joined.has_waited();
    }
    if (status) {
      state->count(&Savings::joined_transfers);
      if (has_waited) end_wait();
      return status;
    }
  }
  const bool blocks = call.rule().stream == CallRule::no_argument;
  if (blocks && found && !found->is_upload && has_sole_use()) {
    sole->expect_finish();
  } else if (blocks || copy.direction != CopyCall::Direction::either) {
    before_direct_transfer(call);  // Otherwise its handler may still hold it.
  }
  return std::nullopt;
}

bool join_device_transfer(const DriverCall& call, Tape::Kind kind, const Tape::Transfer& operands) {
  SoleStream* const sole = SoleStream::find(call.name());
  if (sole == nullptr || call.stream() != sole->stream() || operands.bytes > most_bytes ||
      has_exposure(Exposure::sharing) || !allows_unwaited_transfers()) {
    return false;
  }
  ThreadState& state = *this_thread.state;
  const bool opens = sole->may_open_with_upload();
  if (!state.holds() || state.innermost_scope() == nullptr ||
      (!opens && !state.gatherer.may_join())) {
    return false;
  }
  const AddressRange to{operands.to, operands.bytes};
  const std::optional<DeviceRange> target = find_device_range(to, sole->context());
  if (!target || target->is_symbol) return false;
  MoveArguments move{to.begin, 0, 0, 0, static_cast<std::uint32_t>(to.bytes), {}};
  if (kind == Tape::Kind::memset) {
    std::memset(move.payload, static_cast<int>(operands.from), sizeof move.payload);
  } else {
    const AddressRange from{operands.from, to.bytes};
    if (!find_device_range(from, sole->context()) || to.contains(from.begin) ||
        from.contains(to.begin)) {
      return false;
    }
    move.from = from.begin;
  }
  if (!Trip(state, sole->staging(), sole, call.name()).move(move)) return false;
  note_unwaited_transfer();
  if (opens) sole->note_opening_upload();
  state.count(&Savings::joined_transfers);
  return true;
}

void before_direct_transfer(const DriverCall& call) noexcept {
  SoleStream* const sole = SoleStream::find(call.name());
  if (sole == nullptr) return;
  call.stream() == sole->stream() ? sole->note_direct_transfer() : end_sole_use(call.name());
}

}  // namespace capgraph::detail
