#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

// The plain CUDA chores that the examples and the benchmark share.
namespace example {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

/// For cuBLAS, cuSPARSE and NVRTC, where 0 is success too.
template <class Status>
void check(Status status) {
  if (status != Status{}) {
    throw std::runtime_error("library status " + std::to_string(static_cast<int>(status)));
  }
}

inline void expect(bool condition, const std::string& what) {
  if (!condition) throw std::runtime_error("expected " + what);
}

class Stream {
 public:
  Stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    handle_.reset(stream, cudaStreamDestroy);
  }
  operator cudaStream_t() const { return handle_.get(); }
  void wait() const { check(cudaStreamSynchronize(*this)); }

 private:
  std::shared_ptr<CUstream_st> handle_;
};

/// Device memory. Copies share it, and every member waits for the whole device.
template <class T>
class Array {
 public:
  explicit Array(std::size_t size) : size_(size) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, size * sizeof(T)));
    data_.reset(static_cast<T*>(memory), cudaFree);
    clear();
  }
  explicit Array(const std::vector<T>& values) : Array(values.size()) {
    check(cudaMemcpy(get(), values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  operator T*() const { return get(); }
  [[nodiscard]] T* get() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void clear() const {
    check(cudaDeviceSynchronize());
    check(cudaMemset(get(), 0, size_ * sizeof(T)));
    check(cudaDeviceSynchronize());
  }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(values.data(), get(), size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t size_;
  std::shared_ptr<T> data_;
};

/// Runs a program's body, and gives its exit status: 77 without a GPU, 1 if it throws.
inline int run(void (*body)()) {
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices)) {
    std::fprintf(stderr, "no GPU: %s\n", cudaGetErrorString(status));
    return 77;
  }
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace example
