#pragma once

#include "blas.hpp"

#include <cusparse.h>

namespace example {

/// Conjugate gradients for the five-point Poisson problem on a square grid. Every scalar stays on
/// the device, so the loop can too.
class Solver {
 public:
  struct State {
    double residual_squared;
    double next_residual_squared;
    double curvature;
    double step;
    double minus_step;
    double momentum;
    double one;
    double zero;
    int iterations;
    int unconverged;
  };

  Solver(int side, cudaStream_t stream);

  /// Enqueues a whole solve, from a start of zero.
  void solve(cudaStream_t stream) const;

  [[nodiscard]] State state() const { return state_.to_host().front(); }
  [[nodiscard]] const Array<double>& solution() const { return x_; }

  /// |b - Ax| / |b|, worked out afresh on the host.
  [[nodiscard]] double true_residual() const;

 private:
  struct Matrix {
    std::vector<int> row_starts{0};
    std::vector<int> columns;
    std::vector<double> values;
  };
  static Matrix poisson(int side);

  void iterate(cudaStream_t stream) const;

  int size_;
  Matrix matrix_;
  Array<int> row_starts_{matrix_.row_starts};
  Array<int> columns_{matrix_.columns};
  Array<double> values_{matrix_.values};
  Array<double> b_{std::vector<double>(static_cast<std::size_t>(size_), 1.0)};
  Array<double> x_{b_.size()};
  Array<double> r_{b_.size()};
  Array<double> p_{b_.size()};
  Array<double> ap_{b_.size()};
  Array<State> state_{1};
  Array<char> buffer_{1};
  Blas blas_;
  std::shared_ptr<cusparseContext> sparse_;
  std::shared_ptr<cusparseSpMatDescr> a_;
  std::shared_ptr<cusparseDnVecDescr> p_vector_;
  std::shared_ptr<cusparseDnVecDescr> ap_vector_;
};

}  // namespace example
