#pragma once

#include "common/kernel_info.hpp"
#include "cuda/driver.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace capgraph::detail {

/// The function in the current context for a `__global__` function's host symbol.
CUfunction function_of_symbol(const void* symbol, Place place);

/// Whether it was compiled for compute capability 9.0 or later. In older code `wait_for_previous`
/// is empty, so a programmatic launch of it would race with the kernel before.
[[nodiscard]] bool can_wait_for_previous(CUfunction function, Place place);

/// Demangled, with the parameter list unless the kernel is `extern "C"`.
std::string name_of(CUfunction function);

/// "ns::scale<float>" for "void ns::scale<float>(float*, int)".
std::string short_name(const std::string& name);

/// {"float*", "int"} for the same; none for an `extern "C"` kernel.
std::vector<std::string> parameter_types(const std::string& name);

std::vector<ParameterInfo> parameters_of(CUfunction function, Place place);

}  // namespace capgraph::detail
