#pragma once

#include "common/driver_table.hpp"

#include <vector_types.h>

// Once an executable has been launched, a patch or update that changes a kernel's grid leaves the
// register %nclusterid as it was, with or without clusters. The driver computes it again only for a
// node that gets another kernel, or that is disabled and enabled.
namespace capgraph::detail {

/// Code for cards before compute capability 9.0 has no such register.
[[nodiscard]] inline bool has_cluster_count(const Driver& cuda, CUfunction function) noexcept {
  int architecture = 0;
  return cuda.func_get_attribute(&architecture, CU_FUNC_ATTRIBUTE_BINARY_VERSION, function) !=
             CUDA_SUCCESS ||
         architecture >= 90;
}

/// The driver refuses if the node's clusters are larger than the portable size.
[[nodiscard]] inline bool can_be_disabled(dim3 cluster) noexcept {
  return cluster.x * cluster.y * cluster.z <= 8;
}

/// For an enabled node, of the graph that was instantiated, whose grid has just been patched.
[[nodiscard]] inline CUresult refresh_cluster_count(const Driver& cuda, CUgraphExec exec,
                                                    CUgraphNode node) noexcept {
  const CUresult status = cuda.exec_node_set_enabled(exec, node, 0);
  return status == CUDA_SUCCESS ? cuda.exec_node_set_enabled(exec, node, 1) : status;
}

}  // namespace capgraph::detail
