#include "layer/trip/sole_stream.hpp"

#include "layer/hold/holding.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/process/availability.hpp"
#include "layer/process/exposure.hpp"

namespace capgraph::detail {
namespace {

SoleStream instance;

bool has_attribute(CUdevice device, CUdevice_attribute attribute, bool if_unknown) {
  int value = 0;
  return real_driver().device_get_attribute(&value, attribute, device) == CUDA_SUCCESS ? value != 0
                                                                                       : if_unknown;
}

bool asks_to_sleep(CUstream stream, unsigned context_flags) {
  CUstreamAttrValue value{};
  const bool has_policy =
      real_driver().stream_get_attribute(stream, CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
                                         &value) == CUDA_SUCCESS;
  return (context_flags & (CU_CTX_SCHED_YIELD | CU_CTX_SCHED_BLOCKING_SYNC)) != 0 ||
         (has_policy && (value.syncPolicy == CU_SYNC_POLICY_YIELD ||
                         value.syncPolicy == CU_SYNC_POLICY_BLOCKING_SYNC));
}

std::optional<SoleStream::Traits> read_traits(const StreamState& stream, Staging& staging) {
  unsigned context_flags = 0;
  unsigned stream_flags = 0;
  if (real_driver().ctx_get_flags(&context_flags) != CUDA_SUCCESS ||
      real_driver().stream_get_flags(stream.handle, &stream_flags) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  // A program asks for that so that other hardware can rely on its copies.
  if ((context_flags & CU_CTX_SYNC_MEMOPS) != 0) note_exposure(Exposure::sharing);
  // Without concurrent access, the host may touch managed memory only after the driver has waited.
  const bool shares_managed_memory =
      has_attribute(stream.device, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, false);
  return SoleStream::Traits{
      (stream_flags & CU_STREAM_NON_BLOCKING) == 0,
      !asks_to_sleep(stream.handle, context_flags) && !staging.may_print() && shares_managed_memory,
      has_attribute(stream.device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, true),
      shares_managed_memory || !has_exposure(Exposure::host_memory)};
}

}  // namespace

SoleStream& sole_stream() noexcept { return instance; }

SoleStream* SoleStream::find(const char* cause) noexcept {
  if (!has_sole_use()) return nullptr;
  CUcontext current = nullptr;
  if (const InsideLayer inside; real_driver().ctx_get_current(&current) == CUDA_SUCCESS &&
                                current == instance.context_ && why_stood_aside() == nullptr) {
    return &instance;
  }
  end_sole_use(cause);
  return nullptr;
}

void SoleStream::try_to_begin(ThreadState& state) noexcept {
  StreamState* const stream = state.gatherer.latest_stream();
  // No other thread could wait for a per-thread stream, to pay what is owed.
  if (has_sole_use() || !is_only_working_thread() || stream->handle == CU_STREAM_PER_THREAD ||
      stream->is_closed()) {
    return;
  }

  // Beginning takes about as long as a launch, and programs with several streams end it at once.
  constexpr std::size_t gains_to_pay = 3;
  constexpr int longest_pause = 256;
  if (std::exchange(instance.has_begun_, false)) {
    if (instance.gains_ < gains_to_pay) {
      instance.beginnings_.setback(longest_pause);
    } else {
      instance.beginnings_.reset();
    }
  }
  if (state.is_timed() && instance.beginnings_.skip()) return;
  Staging* const staging = Staging::of(stream->context);
  if (staging == nullptr) return;
  instance.has_begun_ = true;
  instance.gains_ = instance.waits_since_gain_ = 0;
  if (!instance.begin(state, *stream, *staging)) end_sole_use(nullptr);
}

bool SoleStream::begin(ThreadState& state, StreamState& stream, Staging& staging) noexcept {
  if (!begin_sole_use() || !may_hold(state)) return false;
  std::optional<Traits> traits;
  stream.if_idle([&] { traits = read_traits(stream, staging); });
  if (!traits) return false;
  gatherer_ = &state.gatherer;
  stream_ = stream.handle;
  context_ = stream.context;
  staging_ = &staging;
  traits_ = *traits;
  expects_finish_ = false;
  staging.pinned().result_signal = 0;
  forget_fetched();
  owe([&](OwedWait& owed, std::size_t) { owed.begin(stream_, context_, staging); });
  note_finished(false);
  return true;
}

bool SoleStream::shares_host_memory() const noexcept {
  return traits_.reaches_pageable_memory || has_exposure(Exposure::host_memory) ||
         has_exposure(Exposure::sharing);
}

void SoleStream::pay_if_ended() noexcept {
  if (!has_sole_use()) pay_owed_wait(nullptr);
}

void SoleStream::note_finished(bool polled) noexcept {
  if (!is_idle()) forget_fetched();
  if (std::exchange(result_signals_, 0) != 0) staging_->pinned().result_signal = 0;
  opened_at_ = finished_at_ = count_work();
  opening_uploads_ = 0;
  reserved_ = 0;
  event_ = nullptr;
  may_write_host_ = false;
  owe([&](OwedWait& owed, std::size_t) { owed.note_finished(polled); });
}

void SoleStream::note_driver_wait() noexcept {
  constexpr std::size_t most_waits_without_gain = 32;
  // If it was idle already, the call may not have waited for it, and what is owed stays.
  if (!is_idle()) note_finished(false);
  if (++waits_since_gain_ > most_waits_without_gain) end_sole_use(nullptr);
}

void SoleStream::note_direct_transfer() noexcept {
  ++direct_transfers_;
  note_host_write();
  owe([](OwedWait& owed, std::size_t) { owed.note_work(); });
}

std::byte* SoleStream::reserve(std::size_t bytes) noexcept {
  constexpr std::size_t alignment = 128;
  auto& buffer = staging_->pinned().buffer;
  if (bytes > buffer.size() - reserved_) return nullptr;
  std::byte* const place = &buffer[reserved_];
  reserved_ += (bytes + alignment - 1) / alignment * alignment;
  return place;
}

bool SoleStream::may_open_with_upload() const noexcept {
  // A program that does nothing but upload, or that times an upload, is left to the driver.
  constexpr std::size_t most = 8;
  return traits_.may_launch_unasked && count_work() == opened_at_ && opening_uploads_ < most &&
         event_ == nullptr;
}

void SoleStream::note_opening_upload() noexcept {
  opened_at_ = count_work();
  ++opening_uploads_;
}

bool SoleStream::ends_with_result_signal() const noexcept {
  return result_signals_ != 0 && result_signal_at_ == count_work() && event_ == nullptr;
}

bool SoleStream::has_result_signal() const noexcept {
  return staging_->pinned().result_signal.load(std::memory_order_acquire) == result_signals_;
}

std::byte* SoleStream::keep_fetched(AddressRange range) noexcept {
  fetched_.add(range);
  return values_[fetched_.count - 1].data();
}

const std::byte* SoleStream::take_fetched(AddressRange range) noexcept {
  for (std::size_t i = 0; i < fetched_.count && is_idle(); ++i) {
    AddressRange& fetched = fetched_.ranges[i];
    if (fetched.begin != range.begin || fetched.bytes != range.bytes) continue;
    fetched = {};
    return values_[i].data();
  }
  return nullptr;
}

}  // namespace capgraph::detail
