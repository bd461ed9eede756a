// NVIDIA's libraries, used as programs use them.

#include "layer/gpu/kernels.hpp"
#include "layer/support/layer_rig.hpp"

#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <nvrtc.h>

#include <array>
#include <atomic>
#include <cstring>
#include <thread>

using test::launch_chain;

namespace {

class LibraryRig : public test::LayerRig {
 public:
  /// A library could launch by a way that the layer doesn't see. A capture sees every way.
  void check_layer_sees_all(const std::function<void()>& work) const {
    work();
    const capgraph::Graph graph = capgraph::capture(stream, work);
    std::uint64_t captured = 0;
    for (const capgraph::Node& node : graph.nodes()) {
      captured += node.type() == capgraph::NodeType::kernel ? 1 : 0;
    }
    capgraph::CapturedRegion region;
    region.run(stream, work);
    CHECK(captured > 0);
    CHECK(region.stats().launches_seen == captured);
    MUST(cudaStreamSynchronize(stream));
  }

  /// Fills `values` with small numbers that depend on `call`, from pageable memory.
  float* fill(unsigned* values, unsigned count, unsigned call) const {
    std::vector<float> host(count);
    for (unsigned i = 0; i < count; ++i) host[i] = static_cast<float>(((i * 7) + call) % 11) / 8;
    MUST(cudaMemcpyAsync(values, host.data(), count * sizeof(float), cudaMemcpyDefault, stream));
    return reinterpret_cast<float*>(values);
  }

  /// Makes a result on the host part of what is compared.
  void keep(unsigned* cells, float value) const {
    unsigned bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    launch_chain(stream, cells, 2, bits);
  }
};

template <class Function>
Function* find(void* library, const char* name) {
  void* const function = dlsym(library, name);
  REQUIRE(function != nullptr);
  return reinterpret_cast<Function*>(function);
}

}  // namespace

#define LIBRARY_TEST(name) TEST_CASE_METHOD(LibraryRig, name, "[no-sanitizer]")

LIBRARY_TEST("cuBLAS returns results to the host, while another thread destroys handles") {
  cublasHandle_t blas = nullptr;
  MUST(cublasCreate(&blas));
  MUST(cublasSetStream(blas, stream));
  const float scale = 0.5F;
  const auto multiply = [&](float* x) {
    MUST(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, 16, 16, 16, &scale, x, 16, x, 16, &scale,
                     x + 256, 16));
    MUST(cublasSaxpy(blas, 256, &scale, x + 256, 1, x, 1));
  };
  std::atomic<bool> done{false};
  std::thread destroyer([&] {
    for (cublasHandle_t other = nullptr; !done;) {
      MUST(cublasCreate(&other));
      MUST(cublasDestroy(other));
    }
  });
  compare_deferred(40, [&](unsigned* cells, unsigned call) {
    float* const x = fill(cells + 512, 512, call);
    multiply(x);
    float result = 0;
    int largest = 0;
    MUST(cublasSnrm2(blas, 512, x, 1, &result));
    keep(cells, result);
    MUST(cublasSdot(blas, 256, x, 1, x + 256, 1, &result));
    MUST(cublasIsamax(blas, 512, x, 1, &largest));
    keep(cells, result + static_cast<float>(largest));
  });
  done = true;
  destroyer.join();
  check_layer_sees_all([&] { multiply(reinterpret_cast<float*>(cell.get())); });
  MUST(cublasDestroy(blas));
}

LIBRARY_TEST("cuSOLVER's syevd gives the same eigenvalues") {
  constexpr int n = 24;
  constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
  cusolverDnHandle_t solver = nullptr;
  MUST(cusolverDnCreate(&solver));
  MUST(cusolverDnSetStream(solver, stream));
  auto* const floats = reinterpret_cast<float*>(cell.get());
  int words = 0;
  MUST(cusolverDnSsyevd_bufferSize(solver, CUSOLVER_EIG_MODE_VECTOR, lower, n, floats, n, floats,
                                   &words));
  const test::Cells workspace(static_cast<std::size_t>(words));
  auto* const work = reinterpret_cast<float*>(workspace.get());
  const test::Cells info;
  compare_deferred(5, [&](unsigned* cells, unsigned call) {
    float* const matrix = fill(cells + 64, n * n, call);
    MUST(cusolverDnSsyevd(solver, CUSOLVER_EIG_MODE_VECTOR, lower, n, matrix, n, matrix - n, work,
                          words, info.as_int()));
    CHECK(test::read_on(stream, info) == 0);
    for (int i = 0; i < n; ++i) test::absorb(stream, cells, cells + 64 - n + i);
  });
  check_layer_sees_all(
      [&] { MUST(cusolverDnSpotrf(solver, lower, n, floats, n, work, words, info.as_int())); });
  MUST(cusolverDnDestroy(solver));
}

LIBRARY_TEST("cuRAND's host API draws the same numbers, with an occasional read-back") {
  curandGenerator_t generator = nullptr;
  compare_deferred(30, [&](unsigned* cells, unsigned call) {
    if (call == 0) {
      if (generator != nullptr) MUST(curandDestroyGenerator(generator));
      MUST(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
      MUST(curandSetStream(generator, stream));
    }
    for (int i = 0; i < 3; ++i) {
      MUST(curandGenerate(generator, cells + 512, 512));
      test::absorb(stream, cells, cells + 600);
    }
    if (call % 7 == 6) launch_chain(stream, cells, 1, test::read_on(stream, cells + 700));
  });
  check_layer_sees_all([&] { MUST(curandGenerate(generator, cell, 512)); });
  MUST(curandDestroyGenerator(generator));
}

LIBRARY_TEST("Thrust sorts and sums as it does eagerly") {
  compare_deferred(8, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells + 1 + call, 3, call);
    test::thrust_scramble(stream, cells + 1, 1000, call);
    test::thrust_sort(stream, cells + 1, 1000);
    launch_chain(stream, cells, 2, test::thrust_sum(stream, cells + 1, 500));
  });
  check_layer_sees_all([&] { test::thrust_scramble(stream, cell, 1000, 1); });
}

LIBRARY_TEST("an FFT plan may be made in mid-run") {
  cufftHandle plan = 0;
  bool planned = false;
  const auto transform = [&](float* values) {
    auto* const signal = reinterpret_cast<cufftComplex*>(values);
    MUST(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD));
    MUST(cufftExecC2C(plan, signal, signal, CUFFT_INVERSE));
  };
  compare_deferred(9, [&](unsigned* cells, unsigned call) {
    float* const values = fill(cells + 512, 512, call);
    launch_chain(stream, cells, 2);
    if (call % 3 == 0) {
      if (std::exchange(planned, true)) MUST(cufftDestroy(plan));
      MUST(cufftPlan1d(&plan, 32 << (call / 3), CUFFT_C2C, 2));
      MUST(cufftSetStream(plan, stream));
    }
    transform(values);
    test::absorb(stream, cells, cells + 520);
  });
  check_layer_sees_all([&] { transform(reinterpret_cast<float*>(cell.get())); });
  MUST(cufftDestroy(plan));
}

LIBRARY_TEST("NCCL reduces on a single rank, and its communicator can then be destroyed") {
  // It isn't part of the toolkit, so it is found at run time.
  void* const nccl = dlopen("libnccl.so.2", RTLD_NOW);
  if (nccl == nullptr) SKIP("NCCL isn't installed");
  constexpr int float_type = 7;
  constexpr int average = 4;
  void* communicator = nullptr;
  const int device = 0;
  MUST(find<int(void**, int, const int*)>(nccl, "ncclCommInitAll")(&communicator, 1, &device));
  auto* const all_reduce =
      find<int(const void*, void*, std::size_t, int, int, void*, cudaStream_t)>(nccl,
                                                                                "ncclAllReduce");
  const auto reduce = [&](unsigned* values) {
    MUST(all_reduce(values, values + 256, 256, float_type, average, communicator, stream));
  };
  compare_deferred(8, [&](unsigned* cells, unsigned call) {
    fill(cells + 512, 256, call);
    launch_chain(stream, cells, 2);
    reduce(cells + 512);
    test::absorb(stream, cells, cells + 800);
    launch_chain(stream, cells, 2);
  });
  check_layer_sees_all([&] { reduce(cell); });
  MUST(find<int(void*)>(nccl, "ncclCommDestroy")(communicator));
}

#if CUDART_VERSION >= 12080
LIBRARY_TEST("a kernel that NVRTC compiled may be unloaded and replaced") {
  const bool in_body = GENERATE(false, true);
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  const auto replace = [&](unsigned constant) {
    if (library != nullptr) MUST(cudaLibraryUnload(library));
    const std::string source =
        "extern \"C\" __global__ void add(unsigned* c) { *c += " + std::to_string(constant) + "; }";
    nvrtcProgram program = nullptr;
    std::array<char, 8192> ptx{};
    MUST(nvrtcCreateProgram(&program, source.c_str(), "add.cu", 0, nullptr, nullptr));
    MUST(nvrtcCompileProgram(program, 0, nullptr));
    MUST(nvrtcGetPTX(program, ptx.data()));
    MUST(nvrtcDestroyProgram(&program));
    MUST(cudaLibraryLoadData(&library, ptx.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    MUST(cudaLibraryGetKernel(&kernel, library, "add"));
  };
  capgraph::CapturedRegion region;
  unsigned* target = cell;
  void* argument = static_cast<void*>(&target);
  replace(1);
  for (unsigned call = 0; call < 6; ++call) {
    region.run(stream, [&] {
      for (int i = 0; i < 5; ++i) MUST(cudaLaunchKernel(kernel, 1, 1, &argument, 0, stream));
      if (in_body && call % 2 == 1) replace(call * 100);
    });
    if (!in_body && call % 2 == 1) replace(call * 100);
  }
  CHECK(cell.read() == 10 * (1 + 100 + 300));
  CHECK(region.stats().launches >= 6);
  MUST(cudaLibraryUnload(library));
}
#endif
