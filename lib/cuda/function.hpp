#pragma once

#include "cuda/kernel_info.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace capgraph::detail {

/// The function in the current context for a `__global__` function's host symbol.
CUfunction function_of_symbol(const void* symbol, Place place);

/// Demangled, with the parameter list unless the kernel is `extern "C"`.
std::string name_of(CUfunction function);

/// "ns::scale<float>" for "void ns::scale<float>(float*, int)".
std::string short_name(const std::string& name);

/// {"float*", "int"} for the same; none for an `extern "C"` kernel.
std::vector<std::string> parameter_types(const std::string& name);

std::vector<ParameterInfo> parameters_of(CUfunction function, Place place);

}  // namespace capgraph::detail
