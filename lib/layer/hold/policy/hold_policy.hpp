#pragma once

#include "common/record.hpp"
#include "layer/hold/policy/launch_share.hpp"

#include <algorithm>
#include <cstddef>

namespace capgraph::detail {

/// Decides from one thread's records whether it holds launches at all. It reads no clock.
///
/// Holding saves the host time, but starts work later, which costs only if the host then waits for
/// that work. So the records give a bound on the loss. While that stays negligible, the thread
/// holds. Otherwise it runs a *probe*: a short window of the loop in the other way, which it
/// compares with the window before. Two probes in a row that win change the way, and probes go on,
/// ever more rarely.
class HoldPolicy {
 public:
  using Duration = Record::Duration;

  [[nodiscard]] bool holds() const noexcept {
    return stage_ != Stage::warming_up && prefers_holding_ != (stage_ == Stage::probing);
  }

  /// Whether it has measured that plain launches are quicker.
  [[nodiscard]] bool has_given_up() const noexcept { return !prefers_holding_; }

  /// Whether it has any use for records, once this many more plain launches have been made.
  /// Records cost a short loop up to 2% of its time, so most of a rest goes without.
  [[nodiscard]] bool watches(std::size_t launches) const noexcept {
    return launches >= unwatched_launches_;
  }

  /// If it watches: whether this many plain launches need a record now, with its time. Most need
  /// none of their own.
  [[nodiscard]] bool wants_record(std::size_t launches) const noexcept {
    return untimed_launches_ + launches >= 16 || launches_in_pass_ == 0;
  }

  void add(const Record& record) noexcept;

  /// The program has marked a loop, so there is no need to see first that there is one.
  void end_warm_up() noexcept;

  /// Its thread is ending. Later records will be those of a thread that takes its place.
  void note_thread_end() noexcept;

 private:
  enum class Stage : unsigned char { warming_up, settled, probing };

  /// A stretch of the loop that was run in one way. It ends at a wait, if the loop has any.
  struct Window {
    Duration start{};
    Duration length{};   ///< Less the time spent building, which has a budget of its own.
    Duration loss{};     ///< The most that holding can have cost. Negative for a certain gain.
    Duration idling{};   ///< The part of that which comes of gathering, and not of sending.
    Duration polling{};  ///< What more it can have cost, if the host polled in its pauses.
    std::size_t launches = 0;
    std::size_t in_graphs = 0;
    std::size_t waits = 0;
    bool overdue = false;
    bool far_ahead = false;
    bool learning = false;  ///< It met something new or built graphs, so later ones may be quicker.
  };

  /// A lead below zero is only a bound on what sending has cost. A slow host may even have gained.
  [[nodiscard]] Duration certain_lead() const noexcept { return std::max(lead_, Duration::zero()); }

  void begin_pass(const Record& record) noexcept;
  void add_send(const Record& record) noexcept;
  void add_wait(const Record& record) noexcept;
  [[nodiscard]] bool ends_window(Duration now, bool at_wait) const noexcept;
  void end_window(Duration now, bool at_wait) noexcept;
  [[nodiscard]] static bool is_plain_loss(const Window& held) noexcept;
  void consider_probe(const Window& ended, Duration now) noexcept;
  void stop_watching(const Window& typical) noexcept;
  void judge(const Window& probe, Duration now) noexcept;
  void settle(bool holding, Duration probe_cost, Duration now) noexcept;

  Stage stage_ = Stage::warming_up;
  bool prefers_holding_ = true;
  Window window_;
  Window reference_;  ///< The one before the probe.
  Window previous_;   ///< The latest that wasn't a probe.
  int learning_windows_ = 0;
  LaunchShare launch_share_;
  /// Since the last record with a time. A scope's end has none.
  std::size_t untimed_launches_ = 0;

  // Since the last wait.
  std::size_t launches_in_pass_ = 0;
  Duration lead_{};   ///< How much sooner the host is than it would be with plain launches.
  Duration delay_{};  ///< The most by which any launch reached the driver later than it would have.
  Duration gathering_delay_{};  ///< The same, if sending took no time.
  struct {
    Duration ended;  ///< Zero for none.
    Duration saved;
    Duration late;
  } last_send_{};
  Duration last_wait_{};
  Duration last_pass_{};
  Duration pass_length_{};  ///< About the longest of late.

  Duration doubt_{};  ///< The loss that can't be ruled out, beyond a negligible share of the time.
  bool contradicted_ = false;
  int confirmations_ = 0;
  Duration probe_start_{};
  Duration rest_{};          ///< Of the loop's own time, before the next probe.
  Duration settled_pace_{};  ///< For each launch, as that rest began. Zero until it is known.
  int windows_until_probe_ = 0;
  std::size_t unwatched_launches_ = 0;  ///< That are still to come.
  bool follows_unwatched_ = false;      ///< So the window may have begun in the middle of a pass.
};

}  // namespace capgraph::detail
