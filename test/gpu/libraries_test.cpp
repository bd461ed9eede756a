#include "support/rig.hpp"

#include <cublas_v2.h>
#include <cufft.h>
#include <cusparse.h>

using capgraph::Stats;
using test::Cells;

namespace {

constexpr int size = 512;
constexpr std::size_t elements = std::size_t{size} * size;

float* floats(unsigned* words) { return reinterpret_cast<float*>(words); }

class Blas {
 public:
  explicit Blas(cudaStream_t stream) {
    cublasHandle_t handle = nullptr;
    REQUIRE(cublasCreate(&handle) == CUBLAS_STATUS_SUCCESS);
    handle_.reset(handle, cublasDestroy);
    cublasSetStream(handle, stream);
    std::vector<unsigned> values(elements);
    // Floats between 1 and 2, whose halves are ordinary half-precision numbers too.
    for (unsigned i = 0; i < elements; ++i) {
      values[i] = 0x3f803000U + ((i * 2654435761U) & 0x007f03ffU);
    }
    matrix_.write(values);
  }

  operator cublasHandle_t() const { return handle_.get(); }
  [[nodiscard]] float* matrix() const { return floats(matrix_); }

  /// Adds `scale` times a product to a 16 x 64 result.
  void product(unsigned* result, float scale, cudaDataType type = CUDA_R_32F) const {
    const float one = 1;
    REQUIRE(cublasGemmEx(*this, CUBLAS_OP_T, CUBLAS_OP_N, 16, 64, size, &scale, matrix(), type,
                         size, matrix(), type, size, &one, result, CUDA_R_32F, 16,
                         CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_SUCCESS);
  }

 private:
  std::shared_ptr<cublasContext> handle_;
  Cells matrix_{elements};
};

}  // namespace

CUDA_TEST("cuBLAS products between taped launches update, with no workspace given") {
  const Blas blas(stream);
  const auto type = GENERATE(CUDA_R_32F, CUDA_R_16F);
  const Stats stats = compare(12, [&](unsigned* cells, unsigned call) {
    capgraph::memset_async(stream, cells, 0, 64);
    blas.product(cells, static_cast<float>(call + 2), type);
    capgraph::memcpy_async(stream, cells + 32 + call, cells, 4);
  });
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 10);
}

CUDA_TEST("a handle or a plan made in the body costs one eager run") {
  cublasHandle_t handle = nullptr;
  cufftHandle plan = 0;
  bool made = false;
  capgraph::CapturedRegion region(test::without_warm_up());
  cell.write({0x3f800000});
  for (int call = 0; call < 4; ++call) {
    region.run(stream, [&] {
      if (handle == nullptr && cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) {
        throw 1;  // NOLINT(bugprone-std-exception-baseclass)
      }
      if (!made) made = cufftPlan1d(&plan, 64, CUFFT_C2C, 1) == CUFFT_SUCCESS;
      const float two = 2;
      cublasSetStream(handle, stream);
      cublasSscal(handle, 1, &two, floats(cell), 1);
      cufftSetStream(plan, stream);
      cufftExecC2C(plan, reinterpret_cast<cufftComplex*>(cell.get()),
                   reinterpret_cast<cufftComplex*>(cell + 512), CUFFT_FORWARD);
    });
  }
  CHECK(cell.read(512 + 10) == 0x41800000);  // The spectrum of a spike of 16 is flat.
  CHECK(region.stats().failed_captures == 1);
  CHECK(region.stats().launches == 3);
  cufftDestroy(plan);
  cublasDestroy(handle);
}

CUDA_TEST("a cuBLAS result to the host runs eagerly, even unchecked") {
  const Blas blas(stream);
  const Stats stats = compare(5, [&](unsigned* cells, unsigned call) {
    float dot = 0;
    cublasSdot(blas, 100 + static_cast<int>(call), blas.matrix(), 1, blas.matrix(), 1, &dot);
    test::mix(stream, cells, static_cast<unsigned>(dot));
  });
  CHECK(stats.eager_runs == 5);
}

CUDA_TEST("verification reads cuBLAS's packed arguments, without false alarms") {
  const Blas blas(stream);
  const auto type = GENERATE(CUDA_R_32F, CUDA_R_16F);
  capgraph::Options options;
  options.verify = true;
  capgraph::CapturedRegion region(options);
  const Cells other(cell_count);
  const auto run = [&](unsigned* result, float scale) {
    region.run(stream, capgraph::key(), [&] { blas.product(result, scale, type); });
  };
  for (int i = 0; i < 10; ++i) run(cell, 1);
  CHECK(region.stats().replays == 8);
  CHECK(log.lines().empty());
  CHECK_ERROR(run(cell, 2), "argument");
  CHECK_ERROR(run(other, 1), "argument");
}

CUDA_TEST("verification passes cuSPARSE and cuFFT") {
  cusparseHandle_t sparse = nullptr;
  cusparseCreate(&sparse);
  cusparseSetStream(sparse, stream);
  const Cells data(1 << 16);
  data.write({0, 1, 2, 0, 0, 1, 0, 0, 0x3f800000, 0x40000000});
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
  cusparseCreateCsr(&matrix, 2, 2, 2, data, data + 4, data + 8, CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cusparseCreateDnVec(&x, 2, data + 8, CUDA_R_32F);
  cusparseCreateDnVec(&y, 2, cell, CUDA_R_32F);
  cufftHandle plan = 0;
  cufftPlan1d(&plan, 64, CUFFT_C2C, 1);
  cufftSetStream(plan, stream);

  capgraph::Options options;
  options.verify = true;
  capgraph::CapturedRegion region(options);
  for (int i = 0; i < 8; ++i) {
    region.run(stream, capgraph::key(), [&] {
      const float one = 1;
      cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &one, y, CUDA_R_32F,
                   CUSPARSE_SPMV_ALG_DEFAULT, data + 1024);
      cufftExecC2C(plan, reinterpret_cast<cufftComplex*>(cell.get()),
                   reinterpret_cast<cufftComplex*>(cell + 512), CUFFT_FORWARD);
    });
  }
  CHECK(cell.read(1) == 0x42000000);  // 8 times 2 x 2.
  CHECK(region.stats().replays == 6);
  CHECK(log.text().empty());
  cufftDestroy(plan);
  cusparseDestroyDnVec(x);
  cusparseDestroyDnVec(y);
  cusparseDestroySpMat(matrix);
  cusparseDestroy(sparse);
}

CUDA_TEST("a cuBLAS node gives its name, geometry and arguments, which rebuild it") {
  const Blas blas(stream);
  blas.product(cell, 1, CUDA_R_16F);
  const std::vector<unsigned> expected = cell.read_all();
  cell.write(std::vector<unsigned>(cell_count));

  const Cells workspace(1 << 22);
  cublasSetWorkspace(blas, workspace, 1 << 24);
  const capgraph::Graph captured =
      capgraph::capture(stream, [&] { blas.product(cell, 1, CUDA_R_16F); });
  capgraph::Graph rebuilt = capgraph::Graph::create();
  std::vector<capgraph::Node> tail;
  for (const capgraph::Node& node : captured.nodes()) {
    if (node.type() == capgraph::NodeType::memset) {
      tail = {rebuilt.add(node.memset(), tail)};
      continue;
    }
    const capgraph::KernelParams kernel = node.kernel();
    CHECK(kernel.name().size() > 5);
    CHECK(kernel.config.block().x >= 32);
    CHECK_FALSE(kernel.argument_bytes(0).empty());
    tail = {rebuilt.add(kernel, tail)};
  }
  rebuilt.instantiate().launch(stream);
  CHECK((cell.read_all() == expected));
}

CUDA_TEST("cuBLAS works in a loop's body if its handle follows the body's stream") {
  const Blas blas(stream);
  const Cells workspace(1 << 22);
  const Cells always;
  always.write({1});
  const Stats stats = compare(5, [&](unsigned* cells, unsigned call) {
    capgraph::while_loop(
        stream, always.as_int(),
        [&](cudaStream_t inner) {
          cublasSetStream(blas, inner);
          cublasSetWorkspace(blas, workspace, 1 << 24);
          blas.product(cells, static_cast<float>(call + 2), CUDA_R_16F);
        },
        3);
  });
  CHECK(stats.updates == 3);
}
