#include "cuda/kernels.hpp"

#include <cstdint>

namespace capgraph::detail {

__device__ unsigned sink_word;

/// Writes as much of a row from `done` on as whole, aligned `Chunk`s cover.
/// @returns where that ends.
template <class Chunk>
__device__ std::size_t write_chunks(unsigned char* to, const unsigned char* from, Chunk pattern,
                                    std::size_t done, std::size_t bytes) {
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  if (addresses % sizeof(Chunk) != 0) return done;
  const std::size_t end = bytes / sizeof(Chunk);
  for (std::size_t i = (done / sizeof(Chunk)) + (blockIdx.x * blockDim.x) + threadIdx.x; i < end;
       i += gridDim.x * blockDim.x) {
    reinterpret_cast<Chunk*>(to)[i] =
        from != nullptr ? reinterpret_cast<const Chunk*>(from)[i] : pattern;
  }
  return end * sizeof(Chunk);
}

__global__ void write_box(BoxArguments box) {
  const unsigned word = box.pattern;
  for (std::size_t row = (blockIdx.y * blockDim.y) + threadIdx.y; row < box.rows * box.slices;
       row += gridDim.y * blockDim.y) {
    const std::size_t z = row / box.rows;
    const std::size_t y = row % box.rows;
    unsigned char* const to = box.to.first + (z * box.to.slice_pitch) + (y * box.to.row_pitch);
    const unsigned char* const from =
        box.from.first + (z * box.from.slice_pitch) + (y * box.from.row_pitch);
    std::size_t done = write_chunks(to, from, uint4{word, word, word, word}, 0, box.row_bytes);
    done = write_chunks(to, from, word, done, box.row_bytes);
    // A memset's rows are aligned to its elements, so these chunks still repeat its pattern.
    done = write_chunks(to, from, static_cast<std::uint16_t>(word), done, box.row_bytes);
    write_chunks(to, from, static_cast<unsigned char>(word), done, box.row_bytes);
  }
}

__global__ void copy_changes(ChangeArguments change) {
  constexpr std::size_t chunk = sizeof(uint4);
  const bool aligned = (reinterpret_cast<std::uintptr_t>(change.now) |
                        reinterpret_cast<std::uintptr_t>(change.before)) %
                           chunk ==
                       0;
  for (std::size_t at = ((std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x) * chunk;
       at < change.bytes; at += std::size_t{gridDim.x} * blockDim.x * chunk) {
    if (aligned && at + chunk <= change.bytes) {
      const uint4 now = *reinterpret_cast<const uint4*>(change.now + at);
      const uint4 old = *reinterpret_cast<const uint4*>(change.before + at);
      if (now.x == old.x && now.y == old.y && now.z == old.z && now.w == old.w) continue;
    }
    for (std::size_t i = at; i < at + chunk && i < change.bytes; ++i) {
      if (change.now[i] != change.before[i]) change.to[i] = change.now[i];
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

__global__ void do_nothing() {}

const void* condition_kernel() { return reinterpret_cast<const void*>(&set_condition); }
const void* small_store_kernel() { return reinterpret_cast<const void*>(&store<SmallStore>); }
const void* large_store_kernel() { return reinterpret_cast<const void*>(&store<LargeStore>); }
const void* box_kernel() { return reinterpret_cast<const void*>(&write_box); }
const void* change_kernel() { return reinterpret_cast<const void*>(&copy_changes); }
const void* empty_kernel() { return reinterpret_cast<const void*>(&do_nothing); }
const void* unread_word() { return &sink_word; }

}  // namespace capgraph::detail
