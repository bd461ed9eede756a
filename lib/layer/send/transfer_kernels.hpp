#pragma once

#include <cstdint>

// The arguments of the layer's own two kernels, which do small transfers inside a graph. A copy
// node to or from the host takes several times as long as they do.
namespace capgraph::detail {

/// The size of the pinned buffer for larger transfers, and of `capgraph_copy_of_buffer` on the GPU.
inline constexpr std::uint32_t staging_buffer_bytes = 1U << 20U;

// NOLINTBEGIN(modernize-avoid-c-arrays): device code reads these.

/// `capgraph_fetch` reads small ranges into a mailbox in pinned memory. Each word of the mailbox
/// has four of their bytes and the flag `arrived`, so that one store delivers both.
struct FetchArguments {
  static constexpr std::uint32_t most_reads = 4;
  static constexpr std::uint32_t words_per_read = 256;
  static constexpr std::uint32_t most_bytes = 4 * words_per_read;
  static constexpr std::uint64_t arrived = std::uint64_t{1} << 32U;

  std::uint64_t mailbox;
  std::uint64_t from[most_reads];
  std::uint32_t bytes[most_reads];  ///< Zero for none.
  /// Not zero if a host that sees a flag must also see what earlier kernels wrote to its memory.
  std::uint64_t fences;
};

/// `capgraph_move` copies a range, or repeats its own payload. If it has one block, it can then
/// write a number to pinned memory, to signal that it and everything before it on its stream are
/// done.
struct MoveArguments {
  static constexpr std::uint32_t payload_bytes = 64;

  std::uint64_t to;
  std::uint64_t from;    ///< Zero for the payload.
  std::uint64_t signal;  ///< Zero for none.
  std::uint32_t number;
  std::uint32_t bytes;
  std::uint32_t payload[payload_bytes / 4];
  /// Not zero if a host that sees the signal must also see what was written to its memory.
  std::uint64_t fences = 1;
  /// A second place to copy to. It can take a longer range, which later moves then read from there.
  std::uint64_t also_to = 0;
  std::uint32_t also_bytes = 0;  ///< Zero, or at least `bytes`.
  std::uint32_t unused = 0;      ///< Launches are compared byte for byte, so there is no padding.
};

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace capgraph::detail
