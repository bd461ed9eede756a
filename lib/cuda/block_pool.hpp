#pragma once

#include "cuda/context.hpp"

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

namespace capgraph::detail {

/// Pinned or device memory for the library's own use, in sizes that are powers of two. It grows to
/// its high-water mark, and is freed with its context. Thread-safe, and safe in mid-capture.
class BlockPool {
 public:
  enum class Kind { pinned, device };

  /// Goes back to the pool with its last owner, without a CUDA call.
  using Block = std::shared_ptr<void>;

  static BlockPool& of(const Context& context, Kind kind);

  [[nodiscard]] Block take(std::size_t bytes, Place place);

  /// Holds `block` until a stream that isn't capturing has finished its work so far. Unlike a host
  /// callback, this doesn't stall the stream.
  void hold_in_stream(CUstream stream, Block block, Place place);

  [[nodiscard]] bool contains(const void* address) const;

  /// For `per_context`; use `of`.
  BlockPool(const Context& context, Kind kind) : context_(context), kind_(kind) {}

 private:
  struct Held {
    Block block;
    CUevent done;
  };
  struct Slab {
    const std::byte* begin;
    std::size_t bytes;
  };

  void collect_finished();
  void grow(unsigned size_class, Place place);

  const Context context_;
  const Kind kind_;

  // No CUDA call is made under this lock, which driver threads take.
  mutable std::mutex mutex_;
  std::array<std::vector<void*>, 64> free_;
  std::vector<Slab> slabs_;

  std::mutex held_mutex_;
  std::deque<Held> held_;
  std::vector<CUevent> spare_events_;
};

}  // namespace capgraph::detail
