#include "layer/process/messages.hpp"

#include "common/cancellation.hpp"
#include "common/environment.hpp"

#include <array>
#include <atomic>
#include <cstdio>

namespace capgraph::detail {

void warn(const char* message) noexcept {
  const NoCancellation no_cancellation;
  if (environment::log_level() != LogLevel::off) std::fprintf(stderr, "capgraph: %s\n", message);
}

void warn_inactive(const char* reason) noexcept {
  static std::atomic<bool> warned{false};
  if (!warned.load(std::memory_order_relaxed) && !warned.exchange(true)) warn(reason);
}

void warn_of_failed_launch(CUresult status) noexcept {
  static std::atomic<bool> warned{false};
  if (warned.exchange(true)) return;
  std::array<char, 256> message{};
  std::snprintf(message.data(), message.size(),
                "a deferred launch failed with CUDA error %d, which its thread's next launch or "
                "wait returns. Set CAPGRAPH_DISABLE=1 to see the error where it arises.",
                static_cast<int>(status));
  warn(message.data());
}

}  // namespace capgraph::detail
