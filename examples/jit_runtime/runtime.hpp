#pragma once

#include "blas.hpp"
#include "jit_runtime/tensor.hpp"

#include <map>

namespace example {

/// Allocates each tensor, and compiles each kernel, when it is first asked for.
class Runtime {
 public:
  explicit Runtime(cudaStream_t stream) : stream_(stream), blas_(stream) {}

  const Tensor& tensor(const std::string& name, Type type, std::size_t size);

  /// `out[i] = expression`, where `x` is `in[i]` and `y` is `out[i]`, both as doubles, and `s` is
  /// `scalar`.
  void map(const Tensor& out, const std::string& expression, const Tensor& in, double scalar = 0);

  /// For a square matrix and a vector of f32.
  void multiply(const Tensor& out, const Tensor& matrix, const Tensor& vector) const;

  [[nodiscard]] std::size_t kernel_count() const { return kernels_.size(); }

 private:
  struct Kernel {
    std::shared_ptr<CUlib_st> library;
    cudaKernel_t handle = nullptr;
  };
  static Kernel compile(const std::string& source);

  cudaStream_t stream_;
  Blas blas_;
  std::map<std::string, Tensor> tensors_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace example
