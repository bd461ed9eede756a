#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace capgraph::detail {

/// One thing that the layer did for a thread: mostly a send, but also a wait, or a launch that it
/// didn't hold. Every count and report is made from these. Its strings live as long as the process.
struct Record {
  using Duration = std::chrono::nanoseconds;

  const char* cause = nullptr;   ///< What cut a burst of launches short, if it is worth counting.
  const char* reason = nullptr;  ///< Why launches weren't held or sent in a graph, in sentences.

  std::size_t launches = 0;  ///< Of kernels, held or not, since the thread's last record.
  std::size_t steps = 0;     ///< That were sent.
  std::size_t kernels = 0;   ///< The steps, less memsets and copies.
  std::size_t patched = 0;
  bool in_graph = false;
  bool built = false;

  Duration gathering{};  ///< Zero for one or two steps, which aren't timed.
  // Finding an executable counts towards the first of these three that happened.
  Duration patching{};
  Duration building{};
  Duration launching{};
  Duration blocked{};  ///< In a wait of the program's.

  [[nodiscard]] Duration sending() const noexcept { return patching + building + launching; }
};

/// A sum over records. A new one needs a name here, and a line in `Tally::add`.
enum class Count : unsigned char {
  launches,
  launches_in_graphs,
  graphs,
  instantiations,
  patched_nodes,
  patching_ns,
  building_ns,
  launching_ns,
  blocked_ns,
  none,  ///< Stays last.
};

/// Every count. All zeros is its empty state.
/// @tparam Number `std::uint64_t`, or an atomic one for a tally that threads or processes share.
template <class Number>
class BasicTally {
 public:
  [[nodiscard]] std::uint64_t operator[](Count count) const noexcept {
    return numbers_[static_cast<std::size_t>(count)];
  }

  void add(const Record& record) noexcept {
    add(Count::launches, record.launches);
    add(Count::launches_in_graphs, record.in_graph ? record.kernels : 0);
    add(Count::graphs, record.in_graph ? 1 : 0);
    add(Count::instantiations, record.built ? 1 : 0);
    add(Count::patched_nodes, record.patched);
    add(Count::patching_ns, static_cast<std::uint64_t>(record.patching.count()));
    add(Count::building_ns, static_cast<std::uint64_t>(record.building.count()));
    add(Count::launching_ns, static_cast<std::uint64_t>(record.launching.count()));
    add(Count::blocked_ns, static_cast<std::uint64_t>(record.blocked.count()));
  }

  template <class Other>
  void add(const BasicTally<Other>& other) noexcept {
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      add(static_cast<Count>(i), other[static_cast<Count>(i)]);
    }
  }

 private:
  void add(Count count, std::uint64_t amount) noexcept {
    if (amount != 0) numbers_[static_cast<std::size_t>(count)] += amount;
  }

  std::array<Number, static_cast<std::size_t>(Count::none)> numbers_{};
};

using Tally = BasicTally<std::uint64_t>;
using SharedTally = BasicTally<std::atomic<std::uint64_t>>;

/// Times the parts of a record, with one reading of the clock for each.
class Stopwatch {
 public:
  /// Since the last lap, or since it was made.
  [[nodiscard]] Record::Duration lap() noexcept {
    const std::chrono::steady_clock::time_point before = last_;
    last_ = std::chrono::steady_clock::now();
    return last_ - before;
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace capgraph::detail
