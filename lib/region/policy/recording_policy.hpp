#pragma once

#include "region/policy/key_history.hpp"

#include <capgraph/key.hpp>
#include <capgraph/options.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

namespace capgraph::detail {

/// What warm-ups and failures are counted for.
struct Subject {
  unsigned long long context = 0;
  const Key* key = nullptr;  ///< Null for unkeyed calls.
};

/// Decides, for one region, which calls are worth recording. Thread-safe.
class RecordingPolicy {
 public:
  enum class Verdict {
    record,
    record_without_tape,
    warm_up,
    warm_up_endlessly,  ///< A long run of keys, each seen for the first time.
    back_off,
  };

  [[nodiscard]] static bool records(Verdict verdict) noexcept {
    return verdict == Verdict::record || verdict == Verdict::record_without_tape;
  }

  /// @param warm the subject is known to be warmed up, whatever was counted.
  /// @param now any time that only grows, for `previous_turn`.
  Verdict admit(Subject subject, const Options& options, bool warm, std::uint64_t now = 0);

  /// When the subject last recorded before its latest call, or else when it warmed up. The end of
  /// time if it did neither.
  [[nodiscard]] std::uint64_t previous_turn(Subject subject);

  /// Called once the body has ended, so that no thread records while the set-up is under way.
  void warmed_up(Subject subject);

  /// @returns the subject's failures in a row.
  int failed(Subject subject, const Options& options);

  /// Whether `Options::retry_recording` forbids any more recording.
  [[nodiscard]] bool gave_up(const Options& options) const noexcept {
    return !options.retry_recording && has_failed_;
  }

  /// An attempt gained nothing, though it didn't fail. It backs off alike, until one leaves a
  /// graph.
  void wasted(Subject subject, const Options& options);

  /// The subject's graph can't be kept. That won't change soon, so it takes the longest pause.
  void lacked_room(Subject subject, const Options& options);

  /// A key that gets a graph has its count forgotten, and so warms up again after eviction.
  void recorded(Subject subject, bool has_graph);

  /// An executable was made, or bound to a new key.
  /// @returns whether so few are used again that the region now backs off.
  bool built(bool keyed, const Options& options);
  void reused();

  void tape_held();
  void tape_broke(const Options& options);

  void reset();

 private:
  struct History : KeyHistory {
    explicit History(Subject subject) : context(subject.context) {
      if (subject.key != nullptr) key = *subject.key;
    }
    static std::size_t hash_of(Subject subject);
    [[nodiscard]] bool is_for(Subject subject) const {
      return context == subject.context && (subject.key != nullptr ? key == *subject.key : !key);
    }
    static bool may_be_forgotten() { return true; }

    unsigned long long context;
    std::optional<Key> key;
    Backoff waste;
    bool had_graph = false;
    std::uint64_t latest_turn = UINT64_MAX;
    std::uint64_t previous_turn = UINT64_MAX;
  };

  History& find_or_add(Subject subject, const Options& options);
  bool add_debt(bool keyed, const Options& options);

  std::mutex mutex_;
  KeyHistories<History, Subject> histories_;
  Backoff churn_;
  Backoff tape_;
  // Atomic so that a keyed hit can see, without the lock, that it has nothing to do.
  std::atomic<long long> debt_{0};
  std::atomic<long long> new_keys_{0};
  std::atomic<bool> has_failed_{false};
};

}  // namespace capgraph::detail
