#include "cuda/kernel_ref.hpp"

#include "base/text.hpp"
#include "cuda/check.hpp"
#include "cuda/function.hpp"

namespace capgraph::detail {

CUfunction function_of(KernelRef kernel, Place place) {
  if (kernel.handle == nullptr) misuse("the kernel is null.", place);
  if (kernel.kind == KernelRef::Kind::symbol) return function_of_symbol(kernel.handle, place);
  void* const handle = const_cast<void*>(kernel.handle);
  if (kernel.kind == KernelRef::Kind::function) return static_cast<CUfunction>(handle);
  CUfunction function = nullptr;
  check(driver().kernel_get_function(&function, static_cast<CUkernel>(handle)),
        "cuKernelGetFunction", place);
  return function;
}

void check_arguments(CUfunction function, const Arguments& arguments, Place place) {
  const std::vector<ParameterInfo> parameters = parameters_of(function, place);
  if (parameters.size() != arguments.count) {
    misuse(text("kernel {} takes {} arguments, and was given {}.", short_name(name_of(function)),
                parameters.size(), arguments.count),
           place);
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].size == arguments.sizes[i]) continue;
    misuse(text("argument {} of kernel {} has {} bytes, and was given {}. Cast it to the "
                "parameter's type.",
                i, short_name(name_of(function)), parameters[i].size, arguments.sizes[i]),
           place);
  }
}

dim3 required_cluster(CUfunction function, Place place) {
  const auto read = [&](CUfunction_attribute attribute) {
    int value = 0;
    check(driver().func_get_attribute(&value, attribute, function), "cuFuncGetAttribute", place);
    return static_cast<unsigned>(value);
  };
  const unsigned width = read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  if (width == 0) return {0, 0, 0};
  return {width, read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
}

LaunchAttributes::LaunchAttributes(const LaunchConfig& config) noexcept {
  const auto add = [this](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    items[count] = {};
    items[count].id = id;
    return items[count++].value;
  };
  if (const dim3 size = config.cluster_size(); (size.x | size.y | size.z) != 0) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {size.x, size.y, size.z};
  }
  if (config.is_cooperative()) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (const auto level = config.priority_level()) {
    add(CU_LAUNCH_ATTRIBUTE_PRIORITY).priority = *level;
  }
  if (config.is_programmatic()) {
    add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        .programmaticStreamSerializationAllowed = 1;
  }
}

}  // namespace capgraph::detail
