#include "layer/process/pauses.hpp"

#include "layer/process/messages.hpp"

#include <pthread.h>

namespace capgraph::detail {
namespace {

/// The lower bits count the program's pauses.
constexpr unsigned profiler_bit = 1U << 31U;

}  // namespace

void begin_pause() noexcept {
  // A worker that is forked in a pause never reaches its end.
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { open_pauses &= profiler_bit; });
  ++open_pauses;
}

void end_pause() noexcept {
  unsigned count = open_pauses;
  while ((count & ~profiler_bit) != 0 && !open_pauses.compare_exchange_weak(count, count - 1)) {
  }
}

void note_profiler(bool is_tracing) noexcept {
  is_tracing ? open_pauses |= profiler_bit : open_pauses &= ~profiler_bit;
}

const char* explain_pause() noexcept {
  if ((open_pauses & profiler_bit) == 0) {
    return "launches weren't deferred while the program had paused that.";
  }
  constexpr const char* reason =
      "launches aren't deferred while a profiler is tracing, so that it can tell where each kernel "
      "came from. The profile shows the program as it runs without graphs.";
  static std::atomic<bool> warned{false};
  if (!warned.load(std::memory_order_relaxed) && !warned.exchange(true)) warn(reason);
  return reason;
}

}  // namespace capgraph::detail
