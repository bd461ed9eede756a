#include "common/kernel_info.hpp"

namespace capgraph::detail {

CUresult read_required_cluster(const Driver& cuda, CUfunction function, dim3& cluster) noexcept {
  CUresult status = CUDA_SUCCESS;
  const auto read = [&](CUfunction_attribute attribute) {
    int value = 0;
    if (status == CUDA_SUCCESS) status = cuda.func_get_attribute(&value, attribute, function);
    return static_cast<unsigned>(value);
  };
  cluster = {read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH), 0, 0};
  if (cluster.x != 0) {
    cluster.y = read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT);
    cluster.z = read(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH);
  }
  return status;
}

bool has_device_runtime(const Driver& cuda, CUmodule module) noexcept {
  CUdeviceptr address = 0;
  return cuda.module_get_global(&address, nullptr, module, "__CNPRT_VERSION_NUMBER__") ==
         CUDA_SUCCESS;
}

CUresult read_parameters(const Driver& cuda, CUfunction function,
                         std::vector<ParameterInfo>& parameters) {
  // The driver gives no count: the first index that it calls invalid ends the list.
  for (;;) {
    ParameterInfo next{};
    const CUresult status =
        cuda.func_get_param_info(function, parameters.size(), &next.offset, &next.size);
    if (status != CUDA_SUCCESS) return status == CUDA_ERROR_INVALID_VALUE ? CUDA_SUCCESS : status;
    parameters.push_back(next);
  }
}

}  // namespace capgraph::detail
