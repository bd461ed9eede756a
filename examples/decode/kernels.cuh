#pragma once

#include "decode/weights.hpp"

#include <cuda_fp16.h>

// Unless a kernel says otherwise, blockIdx.x is the sequence.
namespace example::kernels {

constexpr int threads = 256;
constexpr int max_context = threads;

/// Over a whole block of `threads`; every thread gets the result.
template <class Combine>
__device__ float reduce(float value, Combine combine) {
  __shared__ float partial[threads / 32];  // NOLINT(modernize-avoid-c-arrays)
  for (int lanes = 16; lanes > 0; lanes /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, lanes));
  __syncthreads();
  partial[threadIdx.x / 32] = value;
  __syncthreads();
  value = partial[0];
  for (int warp = 1; warp < threads / 32; ++warp) value = combine(value, partial[warp]);
  return value;
}

__device__ inline float sum(float value) {
  return reduce(value, [](float a, float b) { return a + b; });
}

static __global__ void seed(__half* weights, std::size_t size) {
  const std::size_t i = (std::size_t{blockIdx.x} * threads) + threadIdx.x;
  if (i < size) weights[i] = __float2half(weight(i));
}

static __global__ void embed(float* state, const __half* of_token, const __half* of_position,
                             const int* tokens, const int* position, int width) {
  for (int i = threadIdx.x; i < width; i += threads) {
    state[(blockIdx.x * width) + i] = __half2float(of_token[(tokens[blockIdx.x] * width) + i]) +
                                      __half2float(of_position[(*position * width) + i]);
  }
}

static __global__ void normalize(__half* out, const float* state, const __half* norm, int width) {
  const float* const row = state + (blockIdx.x * width);
  float total = 0;
  float squares = 0;
  for (int i = threadIdx.x; i < width; i += threads) {
    total += row[i];
    squares += row[i] * row[i];
  }
  const float mean = sum(total) / width;
  const float scale = rsqrtf((sum(squares) / width) - (mean * mean) + 1e-5F);
  for (int i = threadIdx.x; i < width; i += threads) {
    out[(blockIdx.x * width) + i] = __float2half(
        ((row[i] - mean) * scale * (1 + __half2float(norm[i]))) + __half2float(norm[width + i]));
  }
}

// In the next three, blockIdx.y and the thread make up a column.

static __global__ void add_bias(float* rows, const __half* bias, int width) {
  const int i = (blockIdx.y * threads) + threadIdx.x;
  if (i < width) rows[(blockIdx.x * width) + i] += __half2float(bias[i]);
}

static __global__ void bias_gelu(__half* out, const float* rows, const __half* bias, int width) {
  const int i = (blockIdx.y * threads) + threadIdx.x;
  if (i >= width) return;
  const float x = rows[(blockIdx.x * width) + i] + __half2float(bias[i]);
  out[(blockIdx.x * width) + i] = __float2half(0.5F * x * (1 + erff(x * 0.70710678F)));
}

/// The cache is [sequence][position][key, value][width].
static __global__ void remember(float* cache, const float* qkv, const __half* bias,
                                const int* position, int width, int context) {
  const int i = (blockIdx.y * threads) + threadIdx.x;
  if (i >= 2 * width) return;
  cache[(((blockIdx.x * context) + *position) * 2 * width) + i] =
      qkv[(blockIdx.x * 3 * width) + width + i] + __half2float(bias[width + i]);
}

/// blockIdx.y is the head.
static __global__ void attend(__half* out, const float* qkv, const __half* bias, const float* cache,
                              const int* position, int width, int context) {
  constexpr int size = Config::head_size;
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  __shared__ float query[size];
  __shared__ float shares[threads];
  __shared__ float parts[threads];
  // NOLINTEND(modernize-avoid-c-arrays)
  const int t = threadIdx.x;
  const int head = blockIdx.y * size;
  const int length = *position + 1;
  const float* const keys = cache + (blockIdx.x * context * 2 * width) + head;
  if (t < size) query[t] = qkv[(blockIdx.x * 3 * width) + head + t] + __half2float(bias[head + t]);
  __syncthreads();

  float score = t < length ? 0 : -INFINITY;
  if (t < length) {
    const auto* const key = reinterpret_cast<const float4*>(keys + (t * 2 * width));
    for (int i = 0; i < size / 4; ++i) {
      const float* const q = query + (4 * i);
      score += ((q[0] * key[i].x) + (q[1] * key[i].y) + (q[2] * key[i].z) + (q[3] * key[i].w)) / 8;
    }
  }
  shares[t] = expf(score - reduce(score, [](float a, float b) { return fmaxf(a, b); }));
  const float total = sum(shares[t]);

  float part = 0;
  for (int past = t / size; past < length; past += threads / size) {
    part += shares[past] * keys[(past * 2 * width) + width + (t % size)];
  }
  parts[t] = part;
  __syncthreads();
  if (t >= size) return;
  for (int other = t + size; other < threads; other += size) part += parts[other];
  out[(blockIdx.x * width) + head + t] = __float2half(part / total);
}

/// Greedy: the first of the largest logits.
static __global__ void pick(int* tokens, int* for_host, const float* logits, int vocabulary) {
  const auto* const row = reinterpret_cast<const float4*>(logits + (blockIdx.x * vocabulary));
  float best = -INFINITY;
  int where = 0;
#pragma unroll 8
  for (int i = threadIdx.x; i < vocabulary / 4; i += threads) {
    const float4 four = row[i];
    const float top = fmaxf(fmaxf(four.x, four.y), fmaxf(four.z, four.w));
    if (top <= best) continue;
    best = top;
    where = (4 * i) + (four.x == top ? 0 : four.y == top ? 1 : four.z == top ? 2 : 3);
  }
  const float overall = reduce(best, [](float a, float b) { return fmaxf(a, b); });
  const float first = reduce(best == overall ? static_cast<float>(where) : INFINITY,
                             [](float a, float b) { return fminf(a, b); });
  if (threadIdx.x == 0) for_host[blockIdx.x] = tokens[blockIdx.x] = static_cast<int>(first);
}

}  // namespace example::kernels
