#pragma once

#include <capgraph/capgraph.hpp>

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#define EXPECT(...) ((__VA_ARGS__) ? static_cast<void>(0) : fail(__FILE__, __LINE__, #__VA_ARGS__))

[[noreturn]] inline void fail(const char* file, int line, const char* expected) {
  std::fprintf(stderr, "%s:%d: expected %s\n", file, line, expected);
  std::exit(1);
}

__global__ void add(int* sum, int value);

/// Waits for the device, and leaves zero behind.
int take(int* device);

/// A kernel loaded at run time, which does what `add` does.
cudaFunction_t loaded_add();

void use_graphs(cudaStream_t stream, int* cells);
void use_regions_without_gpu();
void use_regions(cudaStream_t stream, int* cells, bool intercepted);
void use_long_macro(cudaStream_t stream, int* cell);
