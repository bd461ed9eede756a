#include "cuda/kernels.hpp"

#include <cstdint>

namespace capgraph::detail {

__device__ unsigned sink_word;

__global__ void fill(FillArguments fill) {
  const std::size_t first = (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  const uint4 wide = {fill.pattern, fill.pattern, fill.pattern, fill.pattern};
  for (std::size_t y = blockIdx.y; y < fill.rows; y += gridDim.y) {
    unsigned char* const row = fill.destination + (y * fill.pitch);
    const bool aligned = reinterpret_cast<std::uintptr_t>(row) % sizeof wide == 0;
    const std::size_t chunks = aligned ? fill.row_bytes / sizeof wide : 0;
    for (std::size_t i = first; i < chunks; i += stride) reinterpret_cast<uint4*>(row)[i] = wide;
    for (std::size_t i = (chunks * sizeof wide) + first; i < fill.row_bytes; i += stride) {
      row[i] = static_cast<unsigned char>(fill.pattern >> (8 * (i % 4)));
    }
  }
}

__global__ void set_condition(ConditionArguments condition) {
  using Test = ConditionArguments::Test;
  const int value = *condition.value;
  int result = value != 0 ? 1 : 0;
  if (condition.test == Test::zero) result = 1 - result;
  if (condition.test == Test::equals) result = value == condition.match ? 1 : 0;
  if (condition.test == Test::index) result = value;
  if (condition.test == Test::enter_do_while) result = 1;
  if (condition.passes != nullptr) {
    *condition.passes = condition.test == Test::next_pass ? *condition.passes + 1 : 0;
    if (*condition.passes >= condition.max_passes) result = 0;
  }
  cudaGraphSetConditional(condition.handle, static_cast<unsigned>(result));
}

template <class Arguments>
__global__ void store(Arguments store) {
  for (std::size_t i = threadIdx.x; i < store.size; i += blockDim.x) {
    store.destination[i] = store.bytes[i];
  }
}

const void* condition_kernel() { return reinterpret_cast<const void*>(&set_condition); }
const void* small_store_kernel() { return reinterpret_cast<const void*>(&store<SmallStore>); }
const void* large_store_kernel() { return reinterpret_cast<const void*>(&store<LargeStore>); }
const void* fill_kernel() { return reinterpret_cast<const void*>(&fill); }
const void* unread_word() { return &sink_word; }

}  // namespace capgraph::detail
