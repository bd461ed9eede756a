#pragma once

#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#define EXPECT(...) ((__VA_ARGS__) ? static_cast<void>(0) : fail(__FILE__, __LINE__, #__VA_ARGS__))

[[noreturn]] inline void fail(const char* file, int line, const char* expected) {
  std::fprintf(stderr, "%s:%d: expected %s\n", file, line, expected);
  std::exit(1);
}

inline bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}
