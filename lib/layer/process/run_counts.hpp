#pragma once

#include "common/record.hpp"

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
  SharedTally tally;
  std::array<Text<256>, 8> reasons;  ///< In the order in which they were first given.
  std::array<Cut, 256> cuts;
};

}  // namespace capgraph::detail
