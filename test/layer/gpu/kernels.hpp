#pragma once

#include <cuda_runtime.h>

namespace test {

/// Sets `*mine`, and waits for `*other`. Counts in `*met` unless it gave up, after two seconds.
__global__ void meet_kernel(volatile unsigned* mine, const volatile unsigned* other, unsigned* met);

/// Each block takes this long, and the latest end of any is kept in `*ended`.
__global__ void timed_kernel(unsigned microseconds, unsigned long long* ended);

// Thrust, as programs use it: it allocates, waits and frees.
void thrust_scramble(cudaStream_t stream, unsigned* values, unsigned count, unsigned salt);
void thrust_sort(cudaStream_t stream, unsigned* values, unsigned count);
[[nodiscard]] unsigned thrust_sum(cudaStream_t stream, const unsigned* values, unsigned count);

}  // namespace test
