#pragma once

#include "analysis/graph_analysis.hpp"
#include "analysis/kernel_grids.hpp"
#include "analysis/shape.hpp"
#include "cuda/owned_exec.hpp"
#include "tape/tape_graph.hpp"

#include <capgraph/key.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <variant>

namespace capgraph::detail {

struct Snapshot;

struct KeyBinding {
  Key key;
  int passes = 1;  ///< How many runs of the body the graph holds.
  bool pinned = false;
  std::shared_ptr<const Snapshot> snapshot;  ///< Only when verifying.
};

/// What an executable of a tape is patched by.
struct TapedGraph {
  OwnedGraph graph;
  TapeGraph nodes;
};

/// A cached executable. While it is in a cache only its tape, `grids`, `updates` and the fence
/// change, and only under a lease.
struct Entry {
  OwnedExec exec;
  Shape shape;        ///< Empty for a tape.
  KernelGrids grids;  ///< Likewise.
  std::size_t nodes = 0;
  std::size_t data_bytes = 0;  ///< Its kernels' arguments, its staging buffers and its tape.
  unsigned updates = 0;
  unsigned long long stream = 0;  ///< Its id, which no other stream or context ever has.
  std::variant<std::monostate, KeyBinding, TapedGraph> owner;

  /// Recorded after each launch for a while, in a region whose streams come and go. It shows when
  /// another stream can take the executable without waiting for this one.
  OwnedEvent fence;
  bool fenced = false;
  int launches_on_stream = 0;

  std::atomic<bool> leased{true};
  std::uint64_t last_used = 0;

  [[nodiscard]] const KeyBinding* binding() const { return std::get_if<KeyBinding>(&owner); }
  [[nodiscard]] bool bound_to(const Key& key) const {
    return binding() != nullptr && binding()->key == key;
  }
  [[nodiscard]] bool pinned() const { return binding() != nullptr && binding()->pinned; }

  [[nodiscard]] std::size_t bytes() const { return estimated_executable_bytes(nodes) + data_bytes; }
};

/// The sole right to use an entry. The entry outlives a reset that happens meanwhile.
class Lease {
 public:
  Lease() = default;
  explicit Lease(std::shared_ptr<Entry> entry) noexcept : entry_(std::move(entry)) {
    entry_->leased.store(true, std::memory_order_relaxed);
  }
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease&& other) noexcept {
    Lease taken(std::move(other));
    entry_.swap(taken.entry_);
    return *this;
  }
  ~Lease() {
    if (entry_) entry_->leased.store(false, std::memory_order_release);
  }

  explicit operator bool() const noexcept { return entry_ != nullptr; }
  Entry* operator->() const noexcept { return entry_.get(); }
  [[nodiscard]] const std::shared_ptr<Entry>& shared() const noexcept { return entry_; }

 private:
  std::shared_ptr<Entry> entry_;
};

}  // namespace capgraph::detail
