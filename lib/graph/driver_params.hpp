#pragma once

#include "analysis/driver_graph.hpp"

#include <capgraph/node.hpp>

#include <array>
#include <memory>

namespace capgraph::detail {

/// A user's node parameters, checked and in the driver's form. It points into them.
class DriverParams {
 public:
  /// @param known saves looking a kernel up again.
  DriverParams(const NodeParams& params, const Context& context, Place place,
               Functions* known = nullptr);
  DriverParams(const DriverParams&) = delete;
  DriverParams& operator=(const DriverParams&) = delete;
  ~DriverParams() = default;

  /// @throws Error unless `node` is of their kind, and of one whose parameters can change.
  void require_kind_of(CUgraphNode node) const;

  CUgraphNodeParams raw;
  const LaunchConfig* config = nullptr;  ///< For a kernel.
  std::shared_ptr<const void> owner;     ///< For a host callable; ready for `hold_in_graph`.

 private:
  void convert(const EmptyParams& params);
  void convert(const KernelParams& params);
  void convert(const CopyParams& params);
  void convert(const MemsetParams& params);
  void convert(const HostParams& params);
  void convert(const EventRecordParams& params);
  void convert(const EventWaitParams& params);
  void convert(const FreeParams& params);
  void require(bool condition, const char* mistake) const;

  const Context& context_;
  Place place_;
  Functions* known_;
  std::array<void*, 16> few_arguments_;
  std::vector<void*> many_arguments_;
};

inline CUgraphEdgeData to_driver(EdgeData data) {
  return {data.from_port, data.to_port, static_cast<unsigned char>(data.type), {}};
}

inline EdgeData from_driver(const CUgraphEdgeData& data) {
  return {static_cast<EdgeType>(data.type), data.from_port, data.to_port};
}

}  // namespace capgraph::detail
