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
  dim3 cluster;
  check(read_required_cluster(driver(), function, cluster), "cuFuncGetAttribute", place);
  return cluster;
}

}  // namespace capgraph::detail
