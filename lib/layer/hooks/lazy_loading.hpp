#pragma once

#include "layer/driver/driver_call.hpp"

// The driver loads a kernel when it is first used. That waits for running kernels, and meanwhile
// nothing can be sent, though a running kernel may be waiting for one that is held.
namespace capgraph::detail {

inline constexpr const char* first_use_of_kernel = "the first use of a kernel";

/// Sends what is held for the call's device, unless `handle` has been used in this way before.
/// @param use tells apart the ways of using it, each of which may load something.
void send_before_first_use(const DriverCall& call, const void* handle,
                           std::size_t use = 0) noexcept;

/// The same, for a query whose rule names the argument that it may load.
void send_before_first_use(const DriverCall& call) noexcept;

/// The same, for a call that names a kernel of a module.
[[nodiscard]] Outcome handle_load_by_name(const DriverCall& call, CUfunction* function,
                                          CUmodule module, const char* name);

/// Handles may now be used again for other kernels.
void forget_uses() noexcept;

}  // namespace capgraph::detail
