#include "analysis/ignored_by_update.hpp"

#include "cuda/kernel_ref.hpp"

namespace capgraph::detail {
namespace {

using Kind = IgnoredSetting::Kind;

struct KernelAttribute {
  Kind kind;
  int id;            ///< By number, since older toolkits' headers lack the later ones.
  int first_driver;  ///< Saves asking an older one.
  bool needs_cluster;
};

// Once an executable has been launched, an update keeps its cluster dimensions and carveout, and
// says nothing. For the others no effect could be observed, so an update isn't trusted with them.
constexpr std::array<KernelAttribute, 7> kernel_attributes = {{
    {Kind::cluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 0, false},
    {Kind::preferred_cluster, 11, 0, true},
    {Kind::carveout, carveout_attribute, 12050, false},
    {Kind::memory_domain, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, 0, false},
    {Kind::memory_domain_map, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP, 0, false},
    {Kind::cluster_size_mode, 17, 13010, true},
    {Kind::shared_memory_mode, 18, 13010, false},
}};

}  // namespace

const char* to_text(Kind kind) {
  static constexpr std::array names = {"cluster dimensions", "preferred cluster dimensions",
                                       "carveout",           "memory domain",
                                       "memory domain map",  "cluster size mode",
                                       "shared memory mode", "size"};
  return names.at(static_cast<std::size_t>(kind));
}

dim3 compiled_in_cluster(CUgraphNode kernel, Place place) {
  CUfunction function = read_node(driver().kernel_node_get_params, kernel, place).func;
  return function != nullptr ? required_cluster(function, place) : dim3(0, 0, 0);
}

void note_kernel_settings(CUgraphNode kernel, bool captured, std::uint32_t position,
                          IgnoredSettings& settings, Place place) {
  const int driver_version = driver().version;
  bool has_cluster = false;
  bool in_remote_domain = false;
  for (const KernelAttribute& attribute : kernel_attributes) {
    if (driver_version < attribute.first_driver || (attribute.needs_cluster && !has_cluster)) {
      continue;
    }
    CUlaunchAttributeValue value =
        attribute_of(kernel, static_cast<CUkernelNodeAttrID>(attribute.id), place);
    // Of the map, only the entry for the kernel's own domain has an effect.
    if (attribute.kind == Kind::memory_domain_map && !in_remote_domain) {
      value.memSyncDomainMap.remote = 0;
    }
    if (attribute.kind == Kind::cluster && value.clusterDim.x == 0 && !captured) {
      const dim3 cluster = compiled_in_cluster(kernel, place);
      value.clusterDim = {cluster.x, cluster.y, cluster.z};
    }
    // Each of these attributes fits the words of `clusterDim`, and is zero when it isn't set.
    const auto [x, y, z] = value.clusterDim;
    if (x == 0) continue;
    has_cluster |= attribute.kind == Kind::cluster;
    in_remote_domain |= attribute.kind == Kind::memory_domain;
    settings.push_back({position, attribute.kind, {x, y, z}});
  }
}

// After a change of size, the driver may write the value's low byte into both bytes of each
// element. Memsets of 8 and 32 bits are sound, as is a new address or value alone.
void note_memset_settings(const CUDA_MEMSET_NODE_PARAMS& fill, std::uint32_t position,
                          IgnoredSettings& settings) {
  if (fill.elementSize != 2) return;
  const auto low = [](std::size_t number) { return static_cast<std::uint32_t>(number); };
  settings.push_back({position,
                      Kind::size_of_16_bit_memset,
                      {low(fill.width), low(fill.width >> 32U), low(fill.height)}});
}

IgnoredSettings settings_of(const IgnoredSettings& all, std::uint32_t first, std::size_t count) {
  IgnoredSettings found;
  for (IgnoredSetting setting : all) {
    setting.node -= first;
    if (setting.node < count) found.push_back(setting);
  }
  return found;
}

}  // namespace capgraph::detail
