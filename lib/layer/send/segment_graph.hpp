#pragma once

#include "common/record.hpp"
#include "tape/tape_graph.hpp"

#include <bitset>

namespace capgraph::detail {

/// For tapes whose kernels are functions that the layer has looked up already.
[[nodiscard]] TapeDriver tape_driver() noexcept;

/// An executable for segments of one length and attributes. All its members, and its destructor,
/// need a `DriverAccess` to its context.
class SegmentGraph {
 public:
  SegmentGraph() = default;
  SegmentGraph(const SegmentGraph&) = delete;
  SegmentGraph& operator=(const SegmentGraph&) = delete;
  ~SegmentGraph();

  [[nodiscard]] bool build(const Tape& tape, CUcontext context, const AttributeList& inherited);

  /// After a failure, it must be destroyed.
  [[nodiscard]] bool patch(Tape& tape, std::size_t& patched);

  /// Once its kernels have been patched to others, each of its launches takes microseconds
  /// longer. This tells that they have since stayed the same for long enough to pay for a new one.
  [[nodiscard]] bool is_worth_rebuilding() const noexcept {
    return kernels_replaced_ && launches_since_ >= 32;
  }

  [[nodiscard]] bool launch(CUstream stream, Record::Duration now) noexcept;

  /// True for every function that it has ever held, and for a few others.
  [[nodiscard]] bool may_name(CUfunction function) const noexcept;

  /// When it was last launched, or else built.
  [[nodiscard]] Record::Duration last_used() const noexcept { return last_used_; }

  [[nodiscard]] static std::size_t bytes_for(const Tape& tape) noexcept {
    return estimated_executable_bytes(tape.steps().size()) + estimated_tape_bytes(tape);
  }

  [[nodiscard]] static std::size_t total_count() noexcept;
  [[nodiscard]] static std::size_t total_bytes() noexcept;

 private:
  void note(const Tape& tape);

  CUgraph graph_ = nullptr;
  CUgraphExec exec_ = nullptr;
  TapeGraph nodes_;
  std::bitset<1024> named_;
  std::size_t kernels_ = 0;  ///< A hash of them, in order.
  bool kernels_replaced_ = false;
  std::size_t launches_since_ = 0;
  std::size_t bytes_ = 0;
  Record::Duration last_used_{};
};

}  // namespace capgraph::detail
