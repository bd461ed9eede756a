#pragma once

#include "tape/tape.hpp"

#include <vector>

namespace capgraph::detail {

/// A tape as a chain of nodes in a graph, and what an executable of that graph now holds. Its owner
/// keeps the graph alive, since a patch names its nodes, and makes their context current.
class TapeGraph {
 public:
  /// Adds a node for each step to an empty graph. No capture is opened, so other threads may do
  /// anything meanwhile.
  /// @param inherited the attributes of the stream that the steps were meant for.
  [[nodiscard]] CUresult build(CUgraph graph, CUcontext context, const Tape& tape,
                               const AttributeList& inherited, const TapeDriver& driver);

  /// Whether patches can turn it into `tape`.
  [[nodiscard]] bool fits(const Tape& tape, const TapeDriver& driver) const;

  /// Patches the steps that differ, and adds their number to `patched`. After a failure `exec` is
  /// half patched, and must be dropped.
  [[nodiscard]] CUresult patch(CUgraphExec exec, Tape& tape, const TapeDriver& driver,
                               std::size_t& patched);

 private:
  struct Slot {
    CUgraphNode node = nullptr;
    CUfunction function = nullptr;
    dim3 required_cluster{0, 0, 0};
  };

  [[nodiscard]] bool keeps_kernel(const Tape& tape, std::size_t index) const noexcept;
  [[nodiscard]] CUresult add_node(const TapeDriver& driver, CUgraph graph, const Tape::Step& step,
                                  Slot& slot);
  [[nodiscard]] CUgraphNodeParams transfer_params(const Tape& tape,
                                                  const Tape::Step& step) const noexcept;

  CUcontext context_ = nullptr;
  Tape tape_;
  std::vector<Slot> slots_;
};

}  // namespace capgraph::detail
