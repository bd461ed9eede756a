#pragma once

#include "common/cancellation.hpp"

#include <chrono>
#include <thread>

namespace capgraph::detail {

/// Polls `condition` for a limited time. For a wait that the other side may be waiting for.
template <class Condition>
void wait_until(Condition condition, std::chrono::milliseconds limit = std::chrono::seconds(1)) {
  if (condition()) return;
  const NoCancellation no_cancellation;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  do {
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  } while (!condition() && std::chrono::steady_clock::now() < deadline);
}

}  // namespace capgraph::detail
