#pragma once

#include <cuda.h>

// A transfer is *unwaited* if the layer does it with a kernel, and its call returns before that has
// run. Such a kernel needs room on the GPU, which the driver's own transfers don't. So a kernel on
// another stream could fill the GPU first, and then wait for the transfer for ever.
//
// A launch on another stream therefore waits for them. If it finds the GPU busy, the program
// overlaps its streams, and waiting would keep spoiling that. So from then on there are no more.
namespace capgraph::detail {

[[nodiscard]] bool allows_unwaited_transfers() noexcept;

/// One has just been held for this thread's latest stream.
void note_unwaited_transfer() noexcept;

/// Call it before a kernel or a graph is launched on `stream`.
void await_unwaited_transfers(CUstream stream) noexcept;

/// Allows them again.
void forget_overlap() noexcept;

}  // namespace capgraph::detail
