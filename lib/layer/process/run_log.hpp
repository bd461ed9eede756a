#pragma once

#include "common/call_sites.hpp"
#include "common/record.hpp"

#include <array>
#include <atomic>
#include <cstdint>

// What `capgraph-run` learns of its command. It lies in a file that every process of the command
// maps, so it covers child processes, and survives a crash. All zeros is its empty state. Times are
// nanoseconds on the steady clock.
namespace capgraph::detail {

struct ProcessCounts {
  /// Text that the first to claim it writes.
  template <std::size_t Capacity>
  struct Text {
    std::atomic<std::uint64_t> hash;  ///< 0 while it is unclaimed.
    std::array<char, Capacity> letters;

    [[nodiscard]] std::string_view read() const noexcept {
      return {letters.data(), strnlen(letters.data(), Capacity)};
    }
  };
  struct Cut {
    Text<64> cause;
    std::atomic<std::uint64_t> count;
  };

  SharedTally tally;
  std::atomic<std::int64_t> first_launch;
  std::atomic<std::int64_t> last_wait;  ///< When it ended.
  std::atomic<std::int64_t> waiting;    ///< By all threads, since the first launch.
  std::array<Text<320>, 8> reasons;     ///< In the order in which they were first given.
  std::array<Cut, 128> cuts;
};

struct ProcessLog {
  std::atomic<std::int32_t> pid;  ///< Zero if the process could get no disk space for this.
  ProcessCounts::Text<256> name;
  ProcessCounts::Text<16> rank;
  ProcessCounts counts;
  CallSites sites;
};

/// A send, some launches that weren't held, or a call. It is complete once `kind` is set.
struct TimelineEvent {
  enum class Kind : std::uint8_t { none, graph, one_by_one, plain_launches, call };

  std::atomic<Kind> kind;
  bool built;
  std::uint16_t process;
  std::int32_t thread;
  std::uint32_t number;  ///< Of kernels, or a call's site.
  std::uint32_t patched;
  std::int64_t gathering;  ///< How long that took, before `start`.
  std::int64_t start;
  std::int64_t end;
};

/// The file is sparse. A process reserves disk space for its own part when it claims that.
struct RunLog {
  bool wants_sites;
  bool wants_timeline;
  bool skips_waits;
  bool defers_only_marked;
  std::atomic<std::uint32_t> process_count;  ///< It may exceed the array, as may the next.
  std::atomic<std::uint64_t> event_count;
  std::atomic<bool> saw_driver;
  ProcessCounts others;  ///< For the processes that have no part of their own.
  std::array<ProcessLog, 128> processes;
  std::array<TimelineEvent, 100'000> events;
};

}  // namespace capgraph::detail
