#pragma once

namespace capgraph {

/// A kernel launched with `LaunchConfig::programmatic()` must call this in every thread, before it
/// touches memory that earlier work uses. It lets the next such kernel start, and waits until the
/// one before has finished.
///
/// It does nothing in other launches, and compiles to nothing below compute capability 9.0.
__device__ __forceinline__ void wait_for_previous() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace capgraph
