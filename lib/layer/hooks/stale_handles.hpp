#pragma once

#include "layer/driver/driver_call.hpp"

// The calls after which something that the layer remembers no longer holds.
namespace capgraph::detail {

[[nodiscard]] Outcome handle_function_attribute(const DriverCall& call, CUfunction function,
                                                CUfunction_attribute attribute, int value);
[[nodiscard]] Outcome handle_kernel_attribute(const DriverCall& call,
                                              CUfunction_attribute attribute, int value,
                                              CUkernel kernel, CUdevice device);
[[nodiscard]] Outcome handle_function_cache(const DriverCall& call, CUfunction function,
                                            CUfunc_cache config);
[[nodiscard]] Outcome handle_kernel_cache(const DriverCall& call, CUkernel kernel,
                                          CUfunc_cache config, CUdevice device);
[[nodiscard]] Outcome handle_context_retain(const DriverCall& call, CUcontext* context,
                                            CUdevice device);
[[nodiscard]] Outcome handle_context_release(const DriverCall& call, CUdevice device);
[[nodiscard]] Outcome handle_context_end(const DriverCall& call);
[[nodiscard]] Outcome handle_context_limit(const DriverCall& call, CUlimit limit);
[[nodiscard]] Outcome handle_context_cache(const DriverCall& call);
[[nodiscard]] Outcome handle_context_setting(const DriverCall& call);
[[nodiscard]] Outcome handle_module_unload(const DriverCall& call, CUmodule module);
[[nodiscard]] Outcome handle_library_unload(const DriverCall& call, CUlibrary library);

}  // namespace capgraph::detail
