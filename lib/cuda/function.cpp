#include "cuda/function.hpp"

#include "cuda/check.hpp"
#include "cuda/error_watch.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

namespace capgraph::detail {
namespace {

/// Where the parameter list opens; the end, if there is none.
std::size_t parameter_list(const std::string& name) {
  std::size_t at = name.size();
  if (at == 0 || name.back() != ')') return at;
  int depth = 0;
  do {
    --at;
    depth += static_cast<int>(name[at] == ')') - static_cast<int>(name[at] == '(');
  } while (depth > 0 && at > 0);
  return at;
}

}  // namespace

CUfunction function_of_symbol(const void* symbol, Place place) {
  CUfunction function = nullptr;
  check(cudaGetFuncBySymbol(&function, symbol), "cudaGetFuncBySymbol", place);
  return function;
}

bool can_wait_for_previous(CUfunction function, Place place) {
  int architecture = 0;
  check(driver().func_get_attribute(&architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, function),
        "cudaFuncGetAttributes", place);
  return architecture >= 90;
}

std::string name_of(CUfunction function) {
  const char* mangled = nullptr;
  if (driver().func_get_name(&mangled, function) != CUDA_SUCCESS) return "(unknown kernel)";
  // Without the prefix, an extern "C" kernel named `f` would demangle as the type "float".
  if (std::strncmp(mangled, "_Z", 2) != 0) return mangled;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : mangled;
}

std::string short_name(const std::string& name) {
  std::string result = name.substr(0, parameter_list(name));
  for (const std::string noise : {"void ", "(anonymous namespace)::"}) {
    if (result.rfind(noise, 0) == 0) result.erase(0, noise.size());
  }
  return result.empty() ? name : result;
}

std::vector<std::string> parameter_types(const std::string& name) {
  std::vector<std::string> types;
  std::string type;
  int depth = 0;
  for (std::size_t at = parameter_list(name) + 1; at < name.size(); ++at) {
    const char letter = name[at];
    if (depth == 0 && (letter == ',' || letter == ')')) {
      if (!type.empty()) types.push_back(std::exchange(type, {}));
    } else if (letter != ' ' || !type.empty()) {
      depth += static_cast<int>(letter == '(' || letter == '<') -
               static_cast<int>(letter == ')' || letter == '>');
      type += letter;
    }
  }
  return types;
}

std::vector<ParameterInfo> parameters_of(CUfunction function, Place place) {
  const ExpectedErrors expected;
  std::vector<ParameterInfo> parameters;
  check(read_parameters(driver(), function, parameters), "cuFuncGetParamInfo", place);
  return parameters;
}

}  // namespace capgraph::detail
