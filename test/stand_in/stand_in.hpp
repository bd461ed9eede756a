#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <string_view>

// Controls for the stand-in for CUDA, which runs launched work on the host once something waits for
// it.
namespace stand_in {

/// Makes the n-th CUDA call from now fail, counting from 1; 0 disarms. Destroying never fails.
void fail_call(long n, cudaError_t code = cudaErrorUnknown);
[[nodiscard]] bool fault_pending();

/// Makes every kernel launch fail, for want of resources.
void refuse_launches(bool refuse);

/// Instantiation runs out of memory while this many executables exist.
void limit_executables(std::size_t count);

/// That have reached it, alone or in a graph, whether or not they have run.
[[nodiscard]] std::size_t kernels_launched();

/// Calls `hook` on the launching thread before each launch of a graph, with no lock held.
void before_graph_launch(void (*hook)());

/// Calls `hook` on the calling thread before each call that `fail_call` counts, with no lock held.
void before_call(void (*hook)(std::string_view name));

/// Calls `hook` on the asking thread after each query about an address, with no lock held.
void after_pointer_query(void (*hook)(const void* address));

/// Makes the context of this device, 0 or 1, current on this thread.
void use_device(int device);

/// While it is set, a kernel that never ends is running on a stream that nothing waits for.
void keep_busy(bool busy);

struct Traits {
  bool has_printed = false;  ///< A kernel that can print has been launched.
  bool sleeps_in_waits = false;
  bool reaches_pageable_memory = false;
  bool shares_managed_memory = true;  ///< The host may touch it while kernels run.
  bool queries_run_work = true;  ///< If not, an event is ready only once it has been waited for.
  bool has_faulted = false;      ///< No more work runs, and waits fail.
};
void set_traits(const Traits& traits);

/// Calls that named a destroyed event, and fetches by the layer of memory that was freed.
[[nodiscard]] std::size_t uses_after_free();

/// Uploads by the layer that have run, and found their bytes on the GPU already.
[[nodiscard]] std::size_t moves_from_copy_of_buffer();

/// Launches and edges that let a kernel start before the last one has ended.
[[nodiscard]] std::size_t early_starts();

/// Instantiations that would have waited for that kernel, since they made the driver's pool grow.
[[nodiscard]] std::size_t blocked_instantiations();

/// Makes asking any stream for this attribute fail; with cudaSuccess, succeed again.
void refuse_stream_attribute(int attribute, cudaError_t code);

/// The first four bytes that a graph's node was last given for the attribute, once; or -1.
[[nodiscard]] int take_node_attribute(int attribute);

[[nodiscard]] std::size_t live_graphs();
[[nodiscard]] std::size_t live_executables();
[[nodiscard]] std::size_t open_captures();

}  // namespace stand_in
