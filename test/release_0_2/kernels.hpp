#pragma once

#include <cuda_runtime_api.h>

/// Launches `count` tiny kernels, each of which adds 1.
void count_up(cudaStream_t stream, int* sum, int count);

/// A zero in device memory.
int* new_sum();

/// Waits for the device, and leaves zero behind.
int take(int* sum);
