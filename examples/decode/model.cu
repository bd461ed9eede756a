#include "decode/model.hpp"

#include "decode/kernels.cuh"

#include <numeric>

namespace example {
namespace {

using kernels::threads;

dim3 across(int batch, int columns) { return dim3(batch, (columns + threads - 1) / threads); }

}  // namespace

Model::Model(const Config& config, cudaStream_t stream) : config_(config), stream_(stream) {
  expect(config.context <= kernels::max_context && config.width <= kernels::max_width &&
             config.max_batch <= static_cast<int>(Tokens().size()),
         "a smaller model");
  kernels::seed<<<(layout_.size / threads) + 1, threads, 0, stream_>>>(weights_, layout_.size);
  restart();
}

void Model::restart() {
  Tokens first;
  std::iota(first.begin(), first.end(), 1);
  tokens_.set(stream_, first);
}

void Model::multiply(int batch, const Layout::Linear& linear, float* output, float keep) const {
  const float one = 1;
  check(cublasGemmEx(blas_, CUBLAS_OP_T, CUBLAS_OP_N, linear.outputs, batch, linear.inputs, &one,
                     weights_ + linear.matrix, CUDA_R_16F, linear.inputs, input_, CUDA_R_16F,
                     linear.inputs, &keep, output, CUDA_R_32F, linear.outputs, CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT));
}

template <class Kernel, class... Args>
void Model::run(Kernel kernel, dim3 grid, int block, const Args&... arguments) const {
  if (programmatic) {
    capgraph::launch(stream_, capgraph::LaunchConfig(grid, block).programmatic(), kernel,
                     arguments...);
  } else {
    kernel<<<grid, block, 0, stream_>>>(arguments...);
  }
}

void Model::embed(int batch) const {
  run(kernels::embed, across(batch, config_.width), threads, state_, weights_ + layout_.tokens,
      weights_ + layout_.positions, reinterpret_cast<int*>(tokens_.get()), position_.get(),
      config_.width);
}

void Model::layer(int batch, int index) const {
  const Layout::Layer& at = layout_.layers[index];
  const int width = config_.width;
  const __half* const w = weights_;
  float* const cache = cache_ + (index * (cache_.size() / config_.layers));

  run(kernels::normalize, batch, threads, input_, state_, w + at.attention_norm, width);
  multiply(batch, at.qkv, output_, 0);
  run(kernels::remember, across(batch, 2 * width), threads, cache, output_, w + at.qkv.bias,
      position_.get(), width, config_.context);
  run(kernels::attend, dim3(batch, config_.heads()), 4 * threads, input_, output_, w + at.qkv.bias,
      cache, position_.get(), width, config_.context);
  multiply(batch, at.attention_out, state_, 1);
  run(kernels::add_bias, across(batch, width), threads, state_, w + at.attention_out.bias, width);

  run(kernels::normalize, batch, threads, input_, state_, w + at.feed_norm, width);
  multiply(batch, at.up, output_, 0);
  run(kernels::bias_gelu, across(batch, 4 * width), threads, input_, output_, w + at.up.bias,
      4 * width);
  multiply(batch, at.down, state_, 1);
  run(kernels::add_bias, across(batch, width), threads, state_, w + at.down.bias, width);
}

void Model::sample(int batch) const {
  run(kernels::normalize, batch, threads, input_, state_, weights_ + layout_.final_norm,
      config_.width);
  multiply(batch, {layout_.tokens, 0, config_.vocabulary, config_.width}, logits_, 0);
  run(kernels::pick, batch, 4 * threads, reinterpret_cast<int*>(tokens_.get()),
      reinterpret_cast<int*>(sampled_.get()), logits_, config_.vocabulary);
}

void Model::forward(int batch) const {
  embed(batch);
  for (int index = 0; index < config_.layers; ++index) layer(batch, index);
  sample(batch);
}

}  // namespace example
