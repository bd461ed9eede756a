#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

// The library's own kernels. Each getter returns the host symbol of one that takes the struct
// before it as its only argument.
namespace capgraph::detail {

/// A 3-D copy or memset.
struct BoxArguments {
  struct Side {
    unsigned char* first;
    std::size_t row_pitch;
    std::size_t slice_pitch;
  };
  Side to;
  Side from;  ///< Null for a memset.
  std::size_t row_bytes;
  std::size_t rows;
  std::size_t slices;
  unsigned pattern;  ///< For a memset: four bytes, repeated along each row.
  unsigned unused = 0;
};
const void* box_kernel();

/// Copies the bytes of `now` that differ from those of `before`, and leaves the rest of `to` alone.
struct ChangeArguments {
  unsigned char* to;
  const unsigned char* now;
  const unsigned char* before;
  std::size_t bytes;
};
const void* change_kernel();

struct ConditionArguments {
  enum class Test : int {
    nonzero,
    zero,
    equals,  ///< The value is `match`.
    index,   ///< The value itself picks a body.
    enter_while,
    enter_do_while,
    next_pass,
  };
  cudaGraphConditionalHandle handle;
  const int* value;
  long long* passes;  ///< Null for a loop without a cap.
  long long max_passes;
  Test test;
  int match;
};
const void* condition_kernel();
inline constexpr const char* condition_kernel_name = "capgraph::detail::set_condition";

/// Kernel arguments travel with the launch, so nothing on the host has to outlive it.
template <std::size_t Capacity>
struct StoreArguments {
  unsigned char* destination;
  std::size_t size;
  unsigned char bytes[Capacity];  // NOLINT(modernize-avoid-c-arrays): device code indexes it.
};
using SmallStore = StoreArguments<64>;
using LargeStore = StoreArguments<4000>;
const void* small_store_kernel();
const void* large_store_kernel();

/// It takes no argument, and does nothing.
const void* empty_kernel();

/// The host symbol of four device bytes whose value doesn't matter.
const void* unread_word();

}  // namespace capgraph::detail
