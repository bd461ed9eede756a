#include "jit_runtime/runtime.hpp"

#include <capgraph/launch.hpp>

#include <nvrtc.h>

namespace example {
namespace {

constexpr const char* prelude = R"(
typedef float f32; typedef int i32; typedef long long i64;
struct f16 {
  unsigned short bits;
  __device__ f16(float v) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(v)); }
  __device__ operator float() const { float v; asm("cvt.f32.f16 %0, %1;" : "=f"(v) : "h"(bits)); return v; }
};
struct bf16 {
  unsigned short bits;
  __device__ bf16(float v) { unsigned u = __float_as_uint(v); bits = (u + 0x7fff + (u >> 16 & 1)) >> 16; }
  __device__ operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};
)";

}  // namespace

const Tensor& Runtime::tensor(const std::string& name, Type type, std::size_t size) {
  // While recording, a new tensor's cudaMalloc throws, and leaves the map as it was.
  return tensors_.try_emplace(name, type, size).first->second;
}

void Runtime::map(const Tensor& out, const std::string& expression, const Tensor& in,
                  double scalar) {
  expect(out.size() == in.size(), "tensors of one size");
  const std::string source = std::string("extern \"C\" __global__ void map(") + out.type().name +
                             "* out, const " + in.type().name +
                             "* in, double s, size_t size) {\n"
                             "  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;\n"
                             "  if (i < size) { double x = in[i], y = out[i]; out[i] = " +
                             expression + "; }\n}\n";
  auto kernel = kernels_.find(source);
  if (kernel == kernels_.end()) kernel = kernels_.emplace(source, compile(prelude + source)).first;
  // An empty tensor makes an empty grid, which launch skips.
  capgraph::launch(stream_, {(out.size() + 255) / 256, 256}, kernel->second.handle, out.data(),
                   in.data(), scalar, out.size());
}

void Runtime::multiply(const Tensor& out, const Tensor& matrix, const Tensor& vector) const {
  for (const Tensor* operand : {&out, &matrix, &vector}) operand->require<float>();
  expect(out.size() == vector.size() && matrix.size() == out.size() * out.size(),
         "a square matrix");
  const auto size = static_cast<int>(out.size());
  const float one = 1;
  const float zero = 0;
  check(cublasSgemv(blas_, CUBLAS_OP_N, size, size, &one, static_cast<float*>(matrix.data()), size,
                    static_cast<float*>(vector.data()), 1, &zero, static_cast<float*>(out.data()),
                    1));
}

Runtime::Kernel Runtime::compile(const std::string& source) {
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "map.cu", 0, nullptr, nullptr));
  const bool compiled = nvrtcCompileProgram(program, 0, nullptr) == NVRTC_SUCCESS;
  std::size_t size = 0;
  check(compiled ? nvrtcGetPTXSize(program, &size) : nvrtcGetProgramLogSize(program, &size));
  std::string output(size, '\0');
  check(compiled ? nvrtcGetPTX(program, output.data())
                 : nvrtcGetProgramLog(program, output.data()));
  check(nvrtcDestroyProgram(&program));
  expect(compiled, "the kernel to compile: " + output);

  cudaLibrary_t library = nullptr;
  check(cudaLibraryLoadData(&library, output.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  Kernel kernel{{library, cudaLibraryUnload}};
  check(cudaLibraryGetKernel(&kernel.handle, library, "map"));
  return kernel;
}

}  // namespace example
