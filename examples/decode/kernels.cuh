#pragma once

#include "decode/weights.hpp"

#include <capgraph/programmatic.cuh>

#include <cuda_fp16.h>

// blockIdx.x is the sequence. Each kernel reads its weights, which never change, before it waits
// for the one ahead of it.
namespace example::kernels {

constexpr int threads = 256;
constexpr int max_context = threads;
constexpr int max_width = 4 * threads;

// NOLINTBEGIN(modernize-avoid-c-arrays): device code has no std::array.

/// Over a whole block, whose size is a power of two; every thread gets the result. A kernel may
/// call each instance once.
template <class Combine>
__device__ float2 reduce(float2 value, Combine combine) {
  __shared__ float2 partial[32];
  const auto across = [&](float2 mine, unsigned lanes) {
    for (lanes /= 2; lanes > 0; lanes /= 2) {
      mine =
          combine(mine, {__shfl_xor_sync(~0U, mine.x, lanes), __shfl_xor_sync(~0U, mine.y, lanes)});
    }
    return mine;
  };
  const unsigned warps = blockDim.x / 32;
  partial[threadIdx.x / 32] = across(value, 32);
  __syncthreads();
  return across(partial[threadIdx.x & (warps - 1)], warps);
}

__device__ inline float2 sum(float2 value) {
  return reduce(value, [](float2 a, float2 b) { return float2{a.x + b.x, a.y + b.y}; });
}

/// The pair with the largest x, and of those the smallest y.
__device__ inline float2 largest(float2 value) {
  return reduce(value,
                [](float2 a, float2 b) { return a.x > b.x || (a.x == b.x && a.y < b.y) ? a : b; });
}

__device__ inline int column() { return static_cast<int>((blockIdx.y * threads) + threadIdx.x); }

static __global__ void seed(__half* weights, std::size_t size) {
  const std::size_t i = (std::size_t{blockIdx.x} * threads) + threadIdx.x;
  if (i < size) weights[i] = __float2half(weight(i));
}

static __global__ void embed(float* state, const __half* of_token, const __half* of_position,
                             const int* tokens, const int* position, int width) {
  capgraph::wait_for_previous();
  const int i = column();
  if (i >= width) return;
  state[(blockIdx.x * width) + i] = __half2float(of_token[(tokens[blockIdx.x] * width) + i]) +
                                    __half2float(of_position[(*position * width) + i]);
}

/// A thread takes four columns.
static __global__ void normalize(__half* out, const float* state, const __half* norm, int width) {
  const int first = 4 * static_cast<int>(threadIdx.x);
  const bool inside = first < width;
  float gain[4] = {};
  float bias[4] = {};
  for (int i = 0; i < 4 && inside; ++i) {
    gain[i] = 1 + __half2float(norm[first + i]);
    bias[i] = __half2float(norm[width + first + i]);
  }
  capgraph::wait_for_previous();
  const float4 v =
      inside ? *reinterpret_cast<const float4*>(state + (blockIdx.x * width) + first) : float4{};
  const float2 sums =
      sum({v.x + v.y + v.z + v.w, (v.x * v.x) + (v.y * v.y) + (v.z * v.z) + (v.w * v.w)});
  const float mean = sums.x / width;
  const float scale = rsqrtf((sums.y / width) - (mean * mean) + 1e-5F);
  const float values[4] = {v.x, v.y, v.z, v.w};
  for (int i = 0; i < 4 && inside; ++i) {
    out[(blockIdx.x * width) + first + i] =
        __float2half(((values[i] - mean) * scale * gain[i]) + bias[i]);
  }
}

static __global__ void add_bias(float* rows, const __half* bias, int width) {
  const int i = column();
  const float shift = i < width ? __half2float(bias[i]) : 0;
  capgraph::wait_for_previous();
  if (i < width) rows[(blockIdx.x * width) + i] += shift;
}

static __global__ void bias_gelu(__half* out, const float* rows, const __half* bias, int width) {
  const int i = column();
  const float shift = i < width ? __half2float(bias[i]) : 0;
  capgraph::wait_for_previous();
  if (i >= width) return;
  const float x = rows[(blockIdx.x * width) + i] + shift;
  out[(blockIdx.x * width) + i] = __float2half(0.5F * x * (1 + erff(x * 0.70710678F)));
}

/// The cache is [sequence][position][key, value][width].
static __global__ void remember(float* cache, const float* qkv, const __half* bias,
                                const int* position, int width, int context) {
  const int i = column();
  const float shift = i < 2 * width ? __half2float(bias[width + i]) : 0;
  capgraph::wait_for_previous();
  if (i >= 2 * width) return;
  cache[(((blockIdx.x * context) + *position) * 2 * width) + i] =
      qkv[(blockIdx.x * 3 * width) + width + i] + shift;
}

/// blockIdx.y is the head. Sixteen threads share a past position, and take four of its columns
/// each.
static __global__ void attend(__half* out, const float* qkv, const __half* bias, const float* cache,
                              const int* position, int width, int context) {
  constexpr int groups = 4 * threads / 16;
  alignas(16) __shared__ float parts[groups][Config::head_size];
  const int group = static_cast<int>(threadIdx.x) / 16;
  const int first = 4 * (static_cast<int>(threadIdx.x) % 16);
  const int head = static_cast<int>(blockIdx.y) * Config::head_size;
  float query[4];
  for (int i = 0; i < 4; ++i) query[i] = __half2float(bias[head + first + i]);
  capgraph::wait_for_previous();
  for (int i = 0; i < 4; ++i) query[i] += qkv[(blockIdx.x * 3 * width) + head + first + i];
  const int length = *position + 1;

  constexpr int turns = max_context / groups;
  float scores[turns];
  float4 values[turns];
  float top = -INFINITY;
  for (int turn = 0; turn < turns; ++turn) {
    const int past = (turn * groups) + group;
    const auto* const row = reinterpret_cast<const float4*>(
        cache + (((blockIdx.x * context) + past) * 2 * width) + head + first);
    const float4 key = past < length ? row[0] : float4{};
    values[turn] = past < length ? row[width / 4] : float4{};
    float score = (query[0] * key.x) + (query[1] * key.y) + (query[2] * key.z) + (query[3] * key.w);
    for (int lanes = 8; lanes > 0; lanes /= 2) score += __shfl_xor_sync(~0U, score, lanes);
    scores[turn] = past < length ? score / 8 : -INFINITY;
    top = fmaxf(top, scores[turn]);
  }
  top = largest({top, 0}).x;

  float total = 0;
  float4 mixed{};
  for (int turn = 0; turn < turns; ++turn) {
    const float share = expf(scores[turn] - top);
    const float4 v = values[turn];
    total += share;
    mixed = {mixed.x + (share * v.x), mixed.y + (share * v.y), mixed.z + (share * v.z),
             mixed.w + (share * v.w)};
  }
  *reinterpret_cast<float4*>(&parts[group][first]) = mixed;
  total = sum({total, 0}).x / 16;
  if (threadIdx.x >= Config::head_size) return;
  float result = 0;
  for (const auto& part : parts) result += part[threadIdx.x];
  out[(blockIdx.x * width) + head + threadIdx.x] = __float2half(result / total);
}

/// Greedy: the first of the largest logits.
static __global__ void pick(int* tokens, int* for_host, const float* logits, int vocabulary) {
  capgraph::wait_for_previous();
  float2 best{-INFINITY, 0};
#pragma unroll 16
  for (int i = static_cast<int>(threadIdx.x); i < vocabulary; i += static_cast<int>(blockDim.x)) {
    const float logit = logits[(blockIdx.x * vocabulary) + i];
    if (logit > best.x) best = {logit, static_cast<float>(i)};
  }
  best = largest(best);
  if (threadIdx.x == 0) for_host[blockIdx.x] = tokens[blockIdx.x] = static_cast<int>(best.y);
}

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace example::kernels
