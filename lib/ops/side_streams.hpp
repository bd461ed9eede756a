#pragma once

#include "capture/open_capture.hpp"

#include <vector>

namespace capgraph::detail {

/// Pooled streams forked from a parent, for a scope.
class SideStreams {
 public:
  SideStreams(CUstream parent, Place place);
  SideStreams(const SideStreams&) = delete;
  SideStreams& operator=(const SideStreams&) = delete;
  /// Joins what `join` hasn't, ignoring errors.
  ~SideStreams();

  /// Adds a stream that has the parent's attributes, and waits for its work so far.
  CUstream fork();

  /// Makes the parent wait for all of them.
  void join();

 private:
  struct Membership;
  struct Side;
  struct Pool;

  Side& borrow();
  [[nodiscard]] bool suits(const Side& side, bool pool_is_full) const;
  CUresult join_all() noexcept;

  CUstream parent_;
  Place place_;
  Context context_;
  CapturePoint point_;
  std::vector<Side*> sides_;
};

}  // namespace capgraph::detail
