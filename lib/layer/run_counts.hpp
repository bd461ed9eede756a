#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace capgraph::detail {

/// What `capgraph-run --report` prints. It lies in a file that every process of the command maps,
/// so the counts cover child processes, and survive a crash. All zeros is its empty state.
struct RunCounts {
  /// Text that the first process to claim it writes.
  template <std::size_t Capacity>
  struct Text {
    std::atomic<std::uint64_t> hash;  ///< 0 while it is unclaimed.
    std::array<char, Capacity> letters;
  };
  struct Cut {
    Text<64> cause;
    std::atomic<std::uint64_t> count;
  };

  std::atomic<std::uint64_t> processes;  ///< That called the driver.
  std::atomic<std::uint64_t> launches;
  std::atomic<std::uint64_t> launches_in_graphs;
  std::atomic<std::uint64_t> graphs;
  std::atomic<bool> paused;
  Text<256> inactive;
  std::array<Cut, 256> cuts;
};

}  // namespace capgraph::detail
