#pragma once

#include "common/driver_table.hpp"

#include <vector_types.h>

#include <cstddef>
#include <vector>

// What the driver knows of a kernel.
namespace capgraph::detail {

inline bool same(dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/// The `__cluster_dims__` that it was compiled with; zeros for none.
[[nodiscard]] CUresult read_required_cluster(const Driver& cuda, CUfunction function,
                                             dim3& cluster) noexcept;

struct ParameterInfo {
  std::size_t offset;
  std::size_t size;
};

/// Appends to `parameters`. Its last call of the driver always fails.
[[nodiscard]] CUresult read_parameters(const Driver& cuda, CUfunction function,
                                       std::vector<ParameterInfo>& parameters);

/// Whether its kernels may launch kernels. No attribute tells that, but such a module has the
/// device runtime, which defines a variable. For any other, the driver logs a failed call.
[[nodiscard]] bool has_device_runtime(const Driver& cuda, CUmodule module) noexcept;

}  // namespace capgraph::detail
