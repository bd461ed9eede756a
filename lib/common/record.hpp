#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace capgraph::detail {

/// Calls that needed no trip to the GPU of their own.
struct Savings {
  std::size_t joined_transfers = 0;  ///< Done by the layer's kernels.
  std::size_t polled_waits = 0;      ///< Known to be over without asking the driver.
  std::size_t skipped_waits = 0;

  [[nodiscard]] bool is_empty() const noexcept {
    return joined_transfers + polled_waits + skipped_waits == 0;
  }
};

/// One thing that the layer did for a thread: mostly a send, but also a wait, or a launch that it
/// didn't hold. Every count and report is made from these. Its strings live as long as the process.
struct Record {
  using Duration = std::chrono::nanoseconds;

  const char* cause = nullptr;   ///< What cut a burst of launches short, if it is worth counting.
  const char* reason = nullptr;  ///< Why launches weren't held or sent in a graph, in sentences.
  /// What a launch has that keeps it from being held, if that is worth saying.
  const char* not_held = nullptr;

  std::size_t launches = 0;  ///< Of kernels, held or not, since the thread's last record.
  Savings savings;           ///< Since then too.
  std::size_t steps = 0;     ///< That were sent.
  std::size_t kernels = 0;   ///< The steps, less transfers.
  std::size_t patched = 0;
  bool in_graph = false;
  bool built = false;
  /// The layer met a kind of launch, or a form of segment, that it may do better with next time.
  bool is_new = false;
  bool overdue = false;  ///< The timer had it sent, because the host had paused.
  /// Before it was gathered, the host had to wait for the GPU's queue to shrink.
  bool far_ahead = false;
  bool is_wait = false;

  Duration ended{};      ///< On the steady clock. Zero if the clock wasn't read.
  Duration preparing{};  ///< Its stream, before the first step.
  Duration gathering{};  ///< From the first step until the send began.
  // Finding an executable counts towards the first of these three that happened.
  Duration patching{};
  Duration building{};
  Duration launching{};
  Duration spared{};   ///< The part of those three that another thread spent.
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
  joined_transfers,
  polled_waits,
  skipped_waits,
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
    add(Count::joined_transfers, record.savings.joined_transfers);
    add(Count::polled_waits, record.savings.polled_waits);
    add(Count::skipped_waits, record.savings.skipped_waits);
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

inline Record::Duration read_clock() noexcept {
  return std::chrono::steady_clock::now().time_since_epoch();
}

/// Times the parts of a record, with one reading of the clock for each.
class Stopwatch {
 public:
  explicit Stopwatch(Record::Duration start = read_clock()) noexcept : last_(start) {}

  /// Since the last lap, or since the start.
  [[nodiscard]] Record::Duration lap() noexcept {
    const Record::Duration before = last_;
    last_ = read_clock();
    return last_ - before;
  }

  /// When the last lap ended.
  [[nodiscard]] Record::Duration last() const noexcept { return last_; }

 private:
  Record::Duration last_;
};

}  // namespace capgraph::detail
