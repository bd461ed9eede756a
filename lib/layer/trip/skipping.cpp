#include "layer/trip/skipping.hpp"

#include "layer/driver/next_loader.hpp"
#include "layer/hold/policy/skip_policy.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/process/exposure.hpp"
#include "layer/process/records.hpp"
#include "layer/trip/clock_readings.hpp"
#include "layer/trip/trip.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace capgraph::detail {
namespace {

SkipPolicy policy;  // It belongs to sole use.

const char* why_process_skips_none() {
  if (has_exposure(Exposure::host_memory)) {
    return "waits weren't skipped once the program had pinned, registered or managed memory, where "
           "it can see a kernel's results without a call.";
  }
  if (has_exposure(Exposure::sharing)) {
    return "waits weren't skipped, because the program may share the GPU's memory: it has several "
           "contexts, exports or imports memory, or has loaded MPI, NCCL, RDMA or GPUDirect "
           "libraries.";
  }
  if (has_deep_binding()) {
    return "waits weren't skipped, because a library that was opened with RTLD_DEEPBIND could read "
           "the clock unseen.";
  }
  return nullptr;
}

const char* why_not_skipped(const ThreadState& state, const SoleStream& sole) {
  if (const char* const reason = why_process_skips_none()) return reason;
  if (!sole.traits().polls) {
    return "waits weren't skipped, because a kernel can print or assert, or the program has asked "
           "for waits that sleep, or the card can't share managed memory with a running host.";
  }
  if (sole.may_write_host()) {
    return "some waits weren't skipped, because they followed a copy, or a kernel with an argument "
           "that points to the host's memory.";
  }
  if (!watch_clock()) return "waits weren't skipped, because the process has only one processor.";
  if (state.is_timed() && !policy.should_skip(OwedWait::count_payments())) {
    return "some waits weren't skipped, because the program soon read the clock, recorded an "
           "event, "
           "or used another stream or thread.";
  }
  return nullptr;
}

void explain(const char* reason) {
  Record record;
  record.reason = reason;
  if (reason != nullptr) publish(record);
}

bool is_in_host_memory(std::uint64_t word) {
  constexpr std::uint64_t lowest = 1U << 16U;
  constexpr std::uint64_t highest = std::uint64_t{1} << 57U;
  if (word < lowest || word >= highest ||
      memory_at(real_driver().pointer_get_attributes, word).kind == MemoryKind::device) {
    return false;
  }
  // Most such words are pairs of small numbers, and not in any mapping.
  const int old_errno = errno;
  unsigned char is_resident = 0;
  const auto page = static_cast<std::uint64_t>(getpagesize());
  const bool is_mapped =
      mincore(to_pointer(word / page * page), 1, &is_resident) == 0 || errno != ENOMEM;
  errno = old_errno;
  return is_mapped;
}

bool points_to_host(const void* argument, std::size_t bytes) {
  for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bytes; at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(argument) + at, sizeof word);
    if (is_in_host_memory(word)) return true;
  }
  return false;
}

}  // namespace

bool skip_wait(ThreadState& state, SoleStream& sole) noexcept {
  if (!has_clock_library()) return false;
  const char* const reason = why_not_skipped(state, sole);
  explain(reason);
  if (reason != nullptr) return false;
  sole.note_gain();
  state.count(&Savings::skipped_waits);
  state.gatherer.note_barrier(sole.stream());
  sole.owe([](OwedWait& owed, std::size_t steps) { owed.postpone(steps); });
  return true;
}

void note_wait_without_sole_use() noexcept {
  const ThreadState* const state = this_thread.state;
  if (!has_clock_library() || state == nullptr) return;
  const char* const reason = why_process_skips_none();
  explain(reason);
  const StreamState* const stream = state->gatherer.latest_stream();
  if (reason == nullptr && stream != nullptr && Staging::of(stream->context) == nullptr) {
    note_want_of_staging();
  }
}

bool might_skip(const DriverCall& wait) noexcept {
  if (wait.rule().shortcut == nullptr || why_process_skips_none() != nullptr) return false;
  if (has_sole_use()) return sole_stream().traits().polls && !sole_stream().may_write_host();
  return is_only_working_thread() && !this_thread.state->follows_event();
}

bool must_check_arguments() noexcept {
  return has_clock_library() && has_sole_use() && sole_stream().traits().reaches_pageable_memory &&
         !sole_stream().may_write_host() && why_process_skips_none() == nullptr;
}

void check_arguments(const HeldLaunch& launch) noexcept {
  const InsideLayer inside;
  const bool is_packed = launch.packed_bytes != LaunchKind::unpacked;
  bool found =
      is_packed && points_to_host(static_cast<const void*>(launch.arguments), launch.packed_bytes);
  for (std::uint32_t i = 0; !is_packed && i < launch.known.count && !found; ++i) {
    found = points_to_host(launch.arguments[i], launch.known.sizes[i]);
  }
  if (found) sole_stream().note_host_write();
}

}  // namespace capgraph::detail
