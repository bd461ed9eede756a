// This is compiled to a fat binary, which transfer_image.S puts inside the layer.

#include "layer/send/transfer_kernels.hpp"

using capgraph::detail::FetchArguments;
using capgraph::detail::MoveArguments;

namespace {

template <class T>
__device__ T* at(std::uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

__device__ std::uint32_t read_word(std::uint64_t from, std::uint32_t bytes_left) {
  if (bytes_left >= 4 && from % 4 == 0) return *at<const std::uint32_t>(from);
  std::uint32_t word = 0;
  for (std::uint32_t i = 0; i < 4 && i < bytes_left; ++i) {
    word |= std::uint32_t{at<const std::uint8_t>(from)[i]} << (8 * i);
  }
  return word;
}

__device__ void write_word(std::uint64_t to, std::uint32_t word, std::uint32_t bytes_left) {
  if (bytes_left >= 4 && to % 4 == 0) {
    *at<std::uint32_t>(to) = word;
    return;
  }
  for (std::uint32_t i = 0; i < 4 && i < bytes_left; ++i) {
    at<std::uint8_t>(to)[i] = static_cast<std::uint8_t>(word >> (8 * i));
  }
}

}  // namespace

extern "C" {

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
__device__ std::uint32_t capgraph_copy_of_buffer[capgraph::detail::staging_buffer_bytes / 4];

/// Block i does read i.
__global__ void capgraph_fetch(const FetchArguments arguments) {
  const std::uint32_t offset = 4 * threadIdx.x;
  const std::uint32_t bytes = arguments.bytes[blockIdx.x];
  if (offset >= bytes) return;
  const std::uint32_t word = read_word(arguments.from[blockIdx.x] + offset, bytes - offset);
  if (arguments.fences != 0) __threadfence_system();
  const std::uint32_t place = (blockIdx.x * FetchArguments::words_per_read) + threadIdx.x;
  at<volatile std::uint64_t>(arguments.mailbox)[place] = FetchArguments::arrived | word;
}

/// Each thread copies one word.
__global__ void capgraph_move(const MoveArguments arguments) {
  const std::uint32_t index = (blockIdx.x * blockDim.x) + threadIdx.x;
  const std::uint32_t offset = 4 * index;
  if (offset < arguments.also_bytes) {
    const std::uint32_t left = arguments.also_bytes - offset;
    const std::uint32_t word = read_word(arguments.from + offset, left);
    write_word(arguments.also_to + offset, word, left);
    if (offset < arguments.bytes) write_word(arguments.to + offset, word, arguments.bytes - offset);
  } else if (offset < arguments.bytes) {
    const std::uint32_t left = arguments.bytes - offset;
    const std::uint32_t word = arguments.from != 0
                                   ? read_word(arguments.from + offset, left)
                                   : arguments.payload[index % (MoveArguments::payload_bytes / 4)];
    write_word(arguments.to + offset, word, left);
  }
  if (arguments.signal == 0) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  arguments.fences != 0 ? __threadfence_system() : __threadfence();
  *at<volatile std::uint32_t>(arguments.signal) = arguments.number;
}
}
