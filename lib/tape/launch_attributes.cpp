#include "tape/launch_attributes.hpp"

#include <type_traits>

namespace capgraph::detail {
namespace {

static_assert(std::has_unique_object_representations_v<LaunchAttributes>);

// By number, since older toolkits' headers lack them. Like a priority, each value is one int.
constexpr auto carveout_id = static_cast<CUlaunchAttributeID>(14);
constexpr int portable_cluster_size_mode_id = 17;
constexpr int shared_memory_mode_id = 18;

bool has_one_domain(const Driver& cuda) {
  CUdevice device = 0;
  int domains = 0;
  return cuda.ctx_get_device(&device) == CUDA_SUCCESS &&
         cuda.device_get_attribute(&domains, CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT, device) ==
             CUDA_SUCCESS &&
         domains == 1;
}

bool is_default(const Driver& cuda, CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  switch (id) {
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW: return value.accessPolicyWindow.num_bytes == 0;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP: {
      const CUlaunchMemSyncDomainMap map = value.memSyncDomainMap;
      return map.default_ == 0 && (map.remote == 1 || (map.remote == 0 && has_one_domain(cuda)));
    }
    default: return value.priority == 0;
  }
}

#if CUDA_VERSION >= 13050
static_assert(portable_cluster_size_mode_id == CU_LAUNCH_ATTRIBUTE_PORTABLE_CLUSTER_SIZE_MODE &&
              shared_memory_mode_id == CU_LAUNCH_ATTRIBUTE_SHARED_MEMORY_MODE);
static_assert(nvlink_hint_id == CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING);
static_assert(CU_LAUNCH_PORTABLE_CLUSTER_MODE_DEFAULT == 0 && CU_SHARED_MEMORY_MODE_DEFAULT == 0);
#endif

}  // namespace

CUlaunchAttributeValue& AttributeList::add(CUlaunchAttributeID id) noexcept {
  CUlaunchAttribute& item = items[count++];
  std::memset(&item, 0, sizeof item);
  item.id = id;
  return item.value;
}

LaunchAttributes::LaunchAttributes(const LaunchConfig& config) noexcept
    : priority_(config.priority_level().value_or(0)) {
  const dim3 size = config.cluster_size();
  cluster_ = {size.x, size.y, size.z};
  set(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, (size.x | size.y | size.z) != 0);
  set(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, config.is_cooperative());
  set(CU_LAUNCH_ATTRIBUTE_PRIORITY, config.priority_level().has_value());
  set(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, config.is_programmatic());
}

bool LaunchAttributes::add(const CUlaunchAttribute& attribute) noexcept {
  const CUlaunchAttributeValue& value = attribute.value;
  // Only the first int: the rest of a value may be uninitialised.
  const int number = value.priority;
  bool on = true;
  switch (static_cast<int>(attribute.id)) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE: return true;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      cluster_ = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      if (cluster_[0] == 0 || cluster_[1] == 0 || cluster_[2] == 0) return false;
      break;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      on = number != 0;
      if (on && number != 1) return false;
      break;
    case CU_LAUNCH_ATTRIBUTE_PRIORITY: priority_ = number; break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      scheduling_policy_ = static_cast<std::uint8_t>(number);
      if (scheduling_policy_ != number) return false;
      break;
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
      sync_domain_ = static_cast<std::uint8_t>(number);
      if (sync_domain_ != number) return false;
      break;
    case carveout_id:
      carveout_ = static_cast<std::uint16_t>(number);
      if (carveout_ != number) return false;
      break;
    // These widen what is legal, and a node would need them before it was given its launch. Their
    // zero leaves that to the kernel's own attributes, as no attribute does.
    case portable_cluster_size_mode_id:
    case shared_memory_mode_id: return number == 0;
    default: return false;
  }
  set(attribute.id, on);
  return true;
}

AttributeList LaunchAttributes::to_driver() const noexcept {
  AttributeList list;
  if (present_ == 0) return list;
  if (has(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)) {
    list.add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {cluster_[0], cluster_[1],
                                                                  cluster_[2]};
  }
  const auto add_number = [&](CUlaunchAttributeID id, int number) {
    if (has(id)) list.add(id).priority = number;
  };
  add_number(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 1);
  add_number(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 1);
  add_number(CU_LAUNCH_ATTRIBUTE_PRIORITY, priority_);
  add_number(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, scheduling_policy_);
  add_number(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, sync_domain_);
  add_number(carveout_id, carveout_);
  return list;
}

CUresult read_stream_attributes(const Driver& cuda, CUstream stream, AttributeList& attributes,
                                bool with_nvlink_hint) noexcept {
  attributes.count = 0;
  const auto read = [&](CUlaunchAttributeID id) {
    CUlaunchAttributeValue& value = attributes.add(id);
    const CUresult status = cuda.stream_get_attribute(stream, id, &value);
    if (status != CUDA_SUCCESS || is_default(cuda, id, value)) --attributes.count;
    return status;
  };
  // Every card answers this one, so a failure is the stream's.
  const CUresult status = read(CU_LAUNCH_ATTRIBUTE_PRIORITY);
  if (status != CUDA_SUCCESS && status != CUDA_ERROR_NOT_SUPPORTED) return status;
  read(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW);
  read(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN);
  read(CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP);
  if (with_nvlink_hint) {
    CUlaunchAttributeID id{};
    std::memcpy(&id, &nvlink_hint_id, sizeof id);  // A cast would be out of CUDA 12's range.
    read(id);
  }
  return CUDA_SUCCESS;
}

}  // namespace capgraph::detail
