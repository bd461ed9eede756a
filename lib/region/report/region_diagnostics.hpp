#pragma once

#include "common/layer_interface.hpp"

#include <capgraph/log.hpp>
#include <capgraph/place.hpp>
#include <capgraph/stats.hpp>

#include <atomic>
#include <bitset>
#include <mutex>
#include <string_view>

namespace capgraph::detail {

/// A reason for a region to be slow. Each is warned about once at most.
enum class WarningKind {
  harmless,  ///< Asked for by the user, so never warned about.
  failed_recording,
  pending_error,
  unusable_stream,
  shared_stream,
  device_wait,
  single_use,
  unchecked_fork,
  new_keys,
  churn,
  empty_body,
  unverifiable,
  stray_work,
  unrecordable_key,
  slower_than_eager,
  idle_stream,
  lack_of_memory,
};

/// What a region has done and why, for `stats()`, `report()` and the log. Thread-safe.
class RegionDiagnostics {
 public:
  class Counter {
   public:
    void add(std::uint64_t amount = 1) noexcept {
      if (amount != 0) value_.fetch_add(amount, std::memory_order_relaxed);
    }
    [[nodiscard]] std::uint64_t get() const noexcept {
      return value_.load(std::memory_order_relaxed);
    }

   private:
    std::atomic<std::uint64_t> value_{0};
  };

  Counter calls, eager_runs, launches, captures, failed_captures, updates, refused_updates,
      instantiations, replays, taped_runs, patched_nodes, deferred_calls;

  explicit RegionDiagnostics(Place place) : place_(place) {}

  /// Keeps the reason, and warns if the trouble has lasted.
  void note(WarningKind kind, std::string_view reason);

  /// The same for a caller that knows the trouble to be lasting.
  void warn_once(WarningKind kind, std::string_view reason);

  /// As `note`, for a body that is about to run again. The first time, that is warned about at
  /// once.
  void note_second_run(WarningKind kind, std::string_view reason, std::string_view way_out);

  /// Keeps the reason for a call that says the rest itself.
  void keep_reason(std::string_view reason);

  /// A graph was used again, so whatever troubled the region has passed.
  void note_success() noexcept { streak_.store(0, std::memory_order_relaxed); }

  /// `reason` is a literal.
  void note_tape(const char* reason) noexcept {
    tape_reason_.store(reason, std::memory_order_relaxed);
  }

  /// Counts what the layer did in a scope that has ended.
  void add(const LayerScope& scope) noexcept;

  [[nodiscard]] Stats stats() const;

 private:
  void log_reason(LogLevel level, WarningKind kind, std::string_view reason) const;

  Place place_;
  SharedTally deferred_;
  std::atomic<int> streak_{0};
  std::atomic<const char*> tape_reason_{""};
  std::atomic<const char*> layer_reason_{""};
  mutable std::mutex mutex_;
  std::string last_reason_;
  std::string reason_for_twice_;  ///< As it was warned about, so that it isn't again.
  std::bitset<32> warned_;        ///< By `WarningKind`.
  std::vector<LayerScope::Cut> cuts_;
};

}  // namespace capgraph::detail
