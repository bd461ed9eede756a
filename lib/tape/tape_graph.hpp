#pragma once

#include "cuda/owned.hpp"
#include "tape/tape.hpp"

#include <vector>

namespace capgraph::detail {

/// A tape as a graph with a node for each step, kept because a patch names its nodes.
class TapeGraph {
 public:
  /// Records the tape on `stream`, which gives it the checks, edges and stream attributes that
  /// plain launches get.
  TapeGraph(Tape& tape, CUstream stream, const Context& context, Place place);

  [[nodiscard]] CUgraph get() const noexcept { return graph_.get(); }

  /// Whether patches can turn it into `tape`.
  [[nodiscard]] bool fits(const Tape& tape, Place place) const;

  /// Patches the steps that differ, and returns how many. Takes the contents of `tape`.
  /// @throws Error if the driver refuses one. `exec` is then half patched, and must be dropped.
  std::size_t patch(CUgraphExec exec, Tape& tape, Place place);

 private:
  struct Slot {
    CUgraphNode node;
    CUfunction function;
    dim3 required_cluster;
  };

  [[nodiscard]] bool keeps_kernel(const Tape& tape, std::size_t index) const;
  CUresult patch_kernel(CUgraphExec exec, Tape& tape, std::size_t index, Place place);
  CUresult patch_transfer(CUgraphExec exec, const Tape& tape, std::size_t index) const;

  OwnedGraph graph_;
  Tape tape_;
  std::vector<Slot> slots_;
};

/// Adds the tape's steps to a finished recording, ahead of every root: an event may have been
/// recorded between any two of them.
OwnedGraph prepend(Tape& tape, OwnedGraph graph, CUstream stream, Place place);

}  // namespace capgraph::detail
