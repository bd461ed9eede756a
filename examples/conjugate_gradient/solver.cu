#include "conjugate_gradient/solver.hpp"

#include <capgraph/capgraph.hpp>

#include <cmath>

namespace example {
namespace {

constexpr double tolerance = 1e-8;
constexpr int max_iterations = 2000;

__global__ void start(Solver::State* s) {
  s->one = 1;
  s->zero = 0;
  s->iterations = 0;
  s->unconverged = 1;
}

__global__ void choose_step(Solver::State* s) {
  s->step = s->residual_squared / s->curvature;
  s->minus_step = -s->step;
}

__global__ void finish_iteration(Solver::State* s, double goal_squared) {
  s->momentum = s->next_residual_squared / s->residual_squared;
  s->residual_squared = s->next_residual_squared;
  s->unconverged = s->residual_squared > goal_squared ? 1 : 0;
  ++s->iterations;
}

std::shared_ptr<cusparseDnVecDescr> describe(const Array<double>& vector) {
  cusparseDnVecDescr_t descriptor = nullptr;
  check(cusparseCreateDnVec(&descriptor, static_cast<std::int64_t>(vector.size()), vector,
                            CUDA_R_64F));
  return {descriptor, cusparseDestroyDnVec};
}

}  // namespace

void Solver::solve(cudaStream_t stream) const {
  State* const s = state_;
  const std::size_t bytes = b_.size() * sizeof(double);
  capgraph::launch(stream, {1, 1}, start, s);
  capgraph::memset_async(stream, x_, 0, bytes);
  capgraph::memcpy_async(stream, r_, b_, bytes);
  capgraph::memcpy_async(stream, p_, b_, bytes);
  blas_.follow(stream);
  check(cublasDdot(blas_, size_, r_, 1, r_, 1, &s->residual_squared));

  capgraph::while_loop(
      stream, &s->unconverged, [&](cudaStream_t inner) { iterate(inner); }, max_iterations);
}

void Solver::iterate(cudaStream_t stream) const {
  // A recorded body has a stream of its own, and the handles must follow it there.
  blas_.follow(stream);
  check(cusparseSetStream(sparse_.get(), stream));

  State* const s = state_;
  check(cusparseSpMV(sparse_.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &s->one, a_.get(),
                     p_vector_.get(), &s->zero, ap_vector_.get(), CUDA_R_64F,
                     CUSPARSE_SPMV_CSR_ALG2, buffer_));
  check(cublasDdot(blas_, size_, p_, 1, ap_, 1, &s->curvature));
  capgraph::launch(stream, {1, 1}, choose_step, s);
  check(cublasDaxpy(blas_, size_, &s->step, p_, 1, x_, 1));
  check(cublasDaxpy(blas_, size_, &s->minus_step, ap_, 1, r_, 1));
  check(cublasDdot(blas_, size_, r_, 1, r_, 1, &s->next_residual_squared));
  capgraph::launch(stream, {1, 1}, finish_iteration, s, tolerance * tolerance * size_);
  check(cublasDscal(blas_, size_, &s->momentum, p_, 1));
  check(cublasDaxpy(blas_, size_, &s->one, r_, 1, p_, 1));
}

Solver::Solver(int side, cudaStream_t stream)
    : size_(side * side),
      matrix_(poisson(side)),
      blas_(stream),
      p_vector_(describe(p_)),
      ap_vector_(describe(ap_)) {
  check(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_DEVICE));
  cusparseHandle_t handle = nullptr;
  check(cusparseCreate(&handle));
  sparse_.reset(handle, cusparseDestroy);
  check(cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_DEVICE));

  cusparseSpMatDescr_t a = nullptr;
  check(cusparseCreateCsr(&a, size_, size_, static_cast<std::int64_t>(values_.size()), row_starts_,
                          columns_, values_, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  a_.reset(a, cusparseDestroySpMat);
  std::size_t bytes = 0;
  check(cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &state_.get()->one, a,
                                p_vector_.get(), &state_.get()->zero, ap_vector_.get(), CUDA_R_64F,
                                CUSPARSE_SPMV_CSR_ALG2, &bytes));
  buffer_ = Array<char>(bytes + 1);
}

Solver::Matrix Solver::poisson(int side) {
  Matrix matrix;
  for (int row = 0; row < side * side; ++row) {
    for (const int column : {row - side, row - 1, row, row + 1, row + side}) {
      const bool on_grid = column >= 0 && column < side * side &&
                           (column / side == row / side || column % side == row % side);
      if (!on_grid) continue;
      matrix.columns.push_back(column);
      matrix.values.push_back(column == row ? 4 : -1);
    }
    matrix.row_starts.push_back(static_cast<int>(matrix.columns.size()));
  }
  return matrix;
}

double Solver::true_residual() const {
  const std::vector<double> x = x_.to_host();
  double sum = 0;
  for (int row = 0; row < size_; ++row) {
    double residual = 1;
    for (int at = matrix_.row_starts[row]; at < matrix_.row_starts[row + 1]; ++at) {
      residual -= matrix_.values[at] * x[matrix_.columns[at]];
    }
    sum += residual * residual;
  }
  return std::sqrt(sum / size_);
}

}  // namespace example
