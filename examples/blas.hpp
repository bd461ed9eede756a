#pragma once

#include "support.hpp"

#include <cublas_v2.h>

namespace example {

/// A cuBLAS handle with a workspace of its own. Without one, cuBLAS adds allocation nodes to a
/// recording, which are slower and which conditional bodies can't hold.
class Blas {
 public:
  explicit Blas(cudaStream_t stream) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    handle_.reset(handle, cublasDestroy);
    follow(stream);
  }

  /// cublasSetStream forgets the workspace, so the two go together.
  void follow(cudaStream_t stream) const {
    check(cublasSetStream(*this, stream));
    check(cublasSetWorkspace(*this, workspace_, workspace_.size()));
  }

  operator cublasHandle_t() const { return handle_.get(); }

 private:
  Array<char> workspace_{std::size_t{32} << 20U};
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace example
