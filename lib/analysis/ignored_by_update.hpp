#pragma once

#include "analysis/driver_graph.hpp"

#include <array>
#include <cstdint>
#include <vector>

// The one list of changes that the driver accepts in an update or a patch, and then doesn't carry
// out. Two graphs that differ in any of them must not share an executable.
namespace capgraph::detail {

/// A node's value for one entry of the list. Settings at their default aren't noted.
struct IgnoredSetting {
  enum class Kind : std::uint32_t {
    cluster,
    preferred_cluster,
    carveout,
    memory_domain,
    memory_domain_map,
    cluster_size_mode,
    shared_memory_mode,
    size_of_16_bit_memset,
  };
  std::uint32_t node;  ///< Its position, counted through inner graphs too.
  Kind kind;
  std::array<std::uint32_t, 3> value;

  bool operator==(const IgnoredSetting& other) const {
    return node == other.node && kind == other.kind && value == other.value;
  }
};
using IgnoredSettings = std::vector<IgnoredSetting>;

/// "cluster dimensions"
const char* to_text(IgnoredSetting::Kind kind);

/// Those of the node's kernel; zeros for none.
dim3 compiled_in_cluster(CUgraphNode kernel, Place place);

/// These append the settings of the node at `position`. A node that was `captured` has its kernel's
/// compiled-in cluster dimensions as an attribute, and any other must be asked for its kernel.
void note_kernel_settings(CUgraphNode kernel, bool captured, std::uint32_t position,
                          IgnoredSettings& settings, Place place);
void note_memset_settings(const CUDA_MEMSET_NODE_PARAMS& fill, std::uint32_t position,
                          IgnoredSettings& settings);

/// The settings of `count` nodes from position `first` on, renumbered from 0.
IgnoredSettings settings_of(const IgnoredSettings& all, std::uint32_t first, std::size_t count);

}  // namespace capgraph::detail
