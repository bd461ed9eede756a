#pragma once

#include <capgraph/launch_config.hpp>

#include <cuda_runtime.h>

#include <vector>

// Launches of kernels that store every special register that a launch sets, but for %gridid.
namespace test {

/// The words that one of them writes.
constexpr unsigned register_words = 32;

struct RegisterLaunch {
  void (*kernel)(unsigned* words);
  capgraph::LaunchConfig config;

  /// With `cudaLaunchKernelEx`.
  void plain(cudaStream_t stream, unsigned* words) const;
};

enum class Clusters { none, compiled_in, attribute, non_portable, cooperative };

/// Launches that one node can be patched through. Each dimension of the grid and of the block, the
/// shared memory and the kernel change alone and together, and the first launch comes back.
std::vector<RegisterLaunch> changing_launches(Clusters clusters);

}  // namespace test

#define GENERATE_CLUSTERS()                                                              \
  GENERATE(test::Clusters::none, test::Clusters::compiled_in, test::Clusters::attribute, \
           test::Clusters::non_portable, test::Clusters::cooperative)
