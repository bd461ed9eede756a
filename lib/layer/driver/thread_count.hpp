#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

namespace capgraph::detail {

/// Counts the threads that are doing something, such as launching. They enter and leave all the
/// time, and it is seldom read. So most threads have a flag in a cache line of their own, and leave
/// with a plain store: a locked instruction straight after a launch adds 5% to its time.
///
/// If one thread enters and then reads a flag, while another sets that flag and then reads the
/// count, at least one of them sees what the other did.
class ThreadCount {
 public:
  static constexpr std::size_t flag_count = 64;

  /// What a thread needs in order to leave.
  enum class Entry : bool { in_shared_count, by_flag };

  [[nodiscard]] Entry enter() noexcept {
    if (!own_flag().exchange(true)) return Entry::by_flag;
    ++others_;
    return Entry::in_shared_count;
  }

  void leave(Entry entry) noexcept {
    if (entry == Entry::by_flag) return own_flag().store(false, std::memory_order_release);
    --others_;
  }

  [[nodiscard]] bool exceeds(int limit) const noexcept {
    const std::size_t used = std::min(threads_seen.load(), flag_count);
    int count = others_;
    for (std::size_t i = 0; i < used && count <= limit; ++i) count += flags_[i].is_set ? 1 : 0;
    return count > limit;
  }

 private:
  struct alignas(64) Flag {
    std::atomic<bool> is_set{false};
  };

  std::atomic<bool>& own_flag() noexcept {
    [[gnu::tls_model("initial-exec")]] static __thread std::size_t number = 0;
    if (number == 0) number = ++threads_seen;
    return flags_[(number - 1) % flag_count].is_set;
  }

  static inline std::atomic<std::size_t> threads_seen{0};

  std::array<Flag, flag_count> flags_{};
  std::atomic<int> others_{0};  ///< Those whose flag another thread had set.
};

}  // namespace capgraph::detail
