#pragma once

#include <cuda_runtime.h>

namespace test {

/// Sets `*mine`, and waits for `*other`. Counts in `*met` unless it gave up, after two seconds.
__global__ void meet_kernel(volatile unsigned* mine, const volatile unsigned* other, unsigned* met);

/// Each block waits for `*flag` to be set. Sets `*gave_up` if it wasn't, after half a second.
__global__ void await_kernel(const volatile unsigned* flag, unsigned* gave_up);

/// Each block takes this long, and the latest end of any is kept in `*ended`.
__global__ void timed_kernel(unsigned microseconds, unsigned long long* ended);

/// Adds the numbers up to `depth`, by a recursion that takes over 100 bytes of stack a level.
__global__ void recursive_kernel(unsigned* cell, unsigned depth);

/// Adds the last of 8 kB of arguments.
void add_last_of_many(cudaStream_t stream, unsigned* cell, unsigned value);

// Thrust, as programs use it: it allocates, waits and frees.
void thrust_scramble(cudaStream_t stream, unsigned* values, unsigned count, unsigned salt);
void thrust_sort(cudaStream_t stream, unsigned* values, unsigned count);
[[nodiscard]] unsigned thrust_sum(cudaStream_t stream, const unsigned* values, unsigned count);

}  // namespace test
