// Conjugate gradients as a textbook has it: cuBLAS returns each dot product to the host.

#include "blas.hpp"
#include "workload.hpp"

namespace bench {
namespace {

using example::check;

constexpr int side = 64;
constexpr int size = side * side;

__global__ void poisson_kernel(const double* in, double* out) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  out[i] = (4 * in[i]) - (i % side > 0 ? in[i - 1] : 0) - (i % side < side - 1 ? in[i + 1] : 0) -
           (i >= side ? in[i - side] : 0) - (i < size - side ? in[i + side] : 0);
}

class TextbookSolver {
 public:
  explicit TextbookSolver(cudaStream_t stream) : stream_(stream), blas_(stream) {}

  /// It starts again now and then, before it has converged.
  void pass(unsigned iteration) {
    if (iteration % 100 == 0 || residual_ == 0) {
      check(cublasDcopy(blas_, size, b_, 1, r_, 1));
      check(cublasDcopy(blas_, size, b_, 1, p_, 1));
      residual_ = size;
    }
    double curvature = 0;
    double next = 0;
    const double one = 1;
    poisson_kernel<<<size / 256, 256, 0, stream_>>>(p_, ap_);
    check(cublasDdot(blas_, size, p_, 1, ap_, 1, &curvature));
    const double step = residual_ / curvature;
    const double back = -step;
    check(cublasDaxpy(blas_, size, &step, p_, 1, x, 1));
    check(cublasDaxpy(blas_, size, &back, ap_, 1, r_, 1));
    check(cublasDdot(blas_, size, r_, 1, r_, 1, &next));
    const double momentum = next / residual_;
    check(cublasDscal(blas_, size, &momentum, p_, 1));
    check(cublasDaxpy(blas_, size, &one, r_, 1, p_, 1));
    residual_ = next;
  }

  example::Array<double> x{size};

 private:
  cudaStream_t stream_;
  example::Blas blas_;
  example::Array<double> b_{std::vector<double>(size, 1.0)};
  example::Array<double> r_{size};
  example::Array<double> p_{size};
  example::Array<double> ap_{size};
  double residual_ = 0;
};

void host_dot_products(Workload& w) {
  const auto solver = std::make_shared<TextbookSolver>(w.stream);
  w.writes(solver->x);
  w.iterations = 100;
  const auto body = [solver](unsigned i) { solver->pass(i); };
  w.ways = {{"eager", body}};
  w.add_deferred(w.stream, body);
  w.ratios = {{Mode::synced, "CAPTURED, layer", "eager", 0.85},
              {Mode::queued, "CAPTURED, layer", "eager"}};
}

const Registration registration("host-dot-products", host_dot_products);

}  // namespace
}  // namespace bench
