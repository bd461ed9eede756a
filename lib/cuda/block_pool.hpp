#pragma once

#include "cuda/context.hpp"

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace capgraph::detail {

/// Pinned or device memory for the library's own use. Past its first 32 MB, it gives back blocks of
/// a megabyte or more that have been idle for a second. The rest is freed with its context.
/// Thread-safe, and safe in mid-capture.
class BlockPool {
 public:
  enum class Kind { pinned, device };

  /// Goes back to the pool with its last owner, without a CUDA call.
  using Block = std::shared_ptr<void>;

  static BlockPool& of(const Context& context, Kind kind);

  [[nodiscard]] Block take(std::size_t bytes, Place place);

  /// Holds `block` until a stream that isn't capturing has finished its work so far. Unlike a host
  /// callback, this doesn't stall the stream.
  void hold_in_stream(CUstream stream, Block block, std::size_t bytes, Place place);

  /// Waits, for a second at most, while a stream holds more than `bytes`.
  void wait_for_room(CUstream stream, std::size_t bytes);

  [[nodiscard]] bool contains(const void* address) const;

  /// For `per_context`; use `of`.
  BlockPool(const Context& context, Kind kind) : context_(context), kind_(kind) {}

 private:
  struct Held {
    Block block;
    CUevent done;
    CUstream stream;
    std::size_t bytes;
  };
  struct SizeClass {
    std::vector<void*> free;  ///< A stack, so the blocks at its bottom have been idle longest.
    std::size_t idle = 0;     ///< How many of them haven't been taken since the last trim.
  };

  void collect_finished(std::size_t most_unfinished);
  void grow(std::size_t block_bytes, Place place);
  void trim_later();
  void trim() noexcept;

  const Context context_;
  const Kind kind_;

  // No CUDA call is made under this lock, which driver threads take.
  mutable std::mutex mutex_;
  std::map<std::size_t, SizeClass> classes_;  ///< By the size of a block.
  std::map<const void*, std::size_t> slabs_;  ///< Their sizes.
  std::size_t large_bytes_ = 0;               ///< Of the blocks that are whole slabs.
  bool trim_is_due_ = false;

  std::mutex held_mutex_;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::vector<CUevent> spare_events_;
};

}  // namespace capgraph::detail
