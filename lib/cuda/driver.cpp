#include "cuda/driver.hpp"

#include "base/text.hpp"
#include "cuda/check.hpp"

namespace capgraph::detail {
namespace {

struct Lookup {
  Driver driver;
  cudaError_t status = cudaSuccess;
};

cudaError_t find_resolver(PFN_cuGetProcAddress_v12000& resolver) {
  auto* const out = reinterpret_cast<void**>(&resolver);
#if CUDART_VERSION >= 12050
  return cudaGetDriverEntryPointByVersion("cuGetProcAddress", out, 12000, cudaEnableLegacyStream);
#else
  return cudaGetDriverEntryPoint("cuGetProcAddress", out, cudaEnableLegacyStream);
#endif
}

Lookup look_up() noexcept {
  Lookup result;
  PFN_cuGetProcAddress_v12000 resolver = nullptr;
  result.status = find_resolver(resolver);
  if (result.status != cudaSuccess) {
    cudaGetLastError();
    return result;
  }
  if (!result.driver.find_functions(resolver)) result.status = cudaErrorInsufficientDriver;

  cudaDriverGetVersion(&result.driver.version);
  if (result.driver.version >= 12090) {
    find_function(resolver, result.driver.register_log_callback, "cuLogsRegisterCallback", 12090);
    find_function(resolver, result.driver.unregister_log_callback, "cuLogsUnregisterCallback",
                  12090);
  }
  return result;
}

const Lookup& lookup() noexcept {
  static Lookup instance = look_up();  // Not const, so that tests can make a function misbehave.
  return instance;
}

}  // namespace

const Driver& load_driver(Place place) {
  const Lookup& found = lookup();
  if (found.status != cudaSuccess) {
    throw Error(
        found.status,
        text("no usable CUDA driver or GPU: {}. The driver must support CUDA 12.4 or later.",
             to_text(found.status)),
        place);
  }
  return found.driver;
}

const Driver& driver() noexcept { return lookup().driver; }

}  // namespace capgraph::detail
