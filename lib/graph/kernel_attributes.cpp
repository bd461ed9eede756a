#include "graph/kernel_attributes.hpp"

#include "base/text.hpp"
#include "cuda/kernel_ref.hpp"

namespace capgraph::detail {
namespace {

// Every attribute here but the cluster's is one int at the start of the value.
CUlaunchAttributeValue value_of(int number) {
  CUlaunchAttributeValue value{};
  value.priority = number;
  return value;
}

void write_changes(CUgraphNode kernel, const KernelAttributes& wanted, Place place) {
  const KernelAttributes old = read_attributes(kernel, place);
  const auto set = [&](const char* name, CUkernelNodeAttrID id,
                       const CUlaunchAttributeValue& value) {
    check(driver().kernel_node_set_attribute(kernel, id, &value),
          text("cudaGraphKernelNodeSetAttribute of the {}", name), place);
  };
  if (!same(old.cluster, wanted.cluster)) {
    CUlaunchAttributeValue value{};
    value.clusterDim = {wanted.cluster.x, wanted.cluster.y, wanted.cluster.z};
    set("cluster dimensions", CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, value);
  }
  if (old.cooperative != wanted.cooperative) {
    set("cooperative flag", CU_LAUNCH_ATTRIBUTE_COOPERATIVE, value_of(wanted.cooperative ? 1 : 0));
  }
  if (old.priority != wanted.priority) {
    set("priority", CU_LAUNCH_ATTRIBUTE_PRIORITY, value_of(wanted.priority));
  }
  if (old.carveout != wanted.carveout) {
    set("carveout", carveout_attribute, value_of(wanted.carveout));
  }
}

}  // namespace

KernelAttributes read_attributes(CUgraphNode kernel, Place place) {
  const auto [x, y, z] =
      attribute_of(kernel, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, place).clusterDim;
  return {attribute_of(kernel, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, place).cooperative != 0,
          dim3(x, y, z), attribute_of(kernel, CU_LAUNCH_ATTRIBUTE_PRIORITY, place).priority,
          attribute_of(kernel, carveout_attribute, place).priority};
}

void write_attributes(CUgraphNode kernel, const KernelAttributes& wanted, Place place) {
  const KernelAttributes old = read_attributes(kernel, place);
  try {
    write_changes(kernel, wanted, place);
  } catch (const Error&) {
    write_changes(kernel, old, place);
    throw;
  }
}

KernelAttributes attributes_for(const LaunchConfig& config, CUfunction function,
                                KernelAttributes base, Place place) {
  base.cooperative = config.is_cooperative();
  base.cluster =
      config.cluster_size().x != 0 ? config.cluster_size() : required_cluster(function, place);
  base.priority = config.priority_level().value_or(base.priority);
  return base;
}

}  // namespace capgraph::detail
