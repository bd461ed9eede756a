#pragma once

#include <chrono>
#include <thread>

namespace capgraph::detail {

/// Polls `condition` for up to a second. For a wait that the other side may be waiting for.
template <class Condition>
void wait_until(Condition condition) {
  if (condition()) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  do {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  } while (!condition() && std::chrono::steady_clock::now() < deadline);
}

}  // namespace capgraph::detail
