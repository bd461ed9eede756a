#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>

namespace bench {

/// An ordinary loop. In each pass, a thread gives the next of its streams a burst of launches.
struct LoopShape {
  enum class Wait : unsigned char { stream, poll, none };
  enum class Setting : unsigned char { none, shared_limit, same_cache, carveout };

  unsigned least_launches = 4;
  unsigned most_launches = 4;
  unsigned kernel_us = 0;
  unsigned gap_us = 0;              ///< Of host work before each launch.
  unsigned tail_us = 0;             ///< Of host work after the burst.
  bool kernels_share_time = false;  ///< `kernel_us` is that of the whole burst.
  Wait wait = Wait::stream;
  unsigned threads = 1;
  unsigned streams = 1;  ///< Of each thread. With none, it uses the per-thread stream.
  unsigned kernels = 8;
  bool irregular = false;  ///< The kernels come in any order, with a memset here and there.
  Setting setting = Setting::none;  ///< What is set before each burst.
  bool thread_for_each_pass = false;
  unsigned ended_threads = 0;  ///< That have launched before the loop.
  unsigned earlier_kinds = 0;  ///< Of launch, before the loop.
  unsigned passes = 0;         ///< With none, as many as fill the time.

  /// For about this long, with plain launches.
  [[nodiscard]] unsigned passes_in(unsigned milliseconds) const {
    if (passes != 0) return passes;
    const double launches = (least_launches + most_launches) / 2.0;
    const double host =
        (launches * (gap_us + (3.0 * threads))) + tail_us + (thread_for_each_pass ? 100 : 0);
    const double gpu = kernels_share_time ? kernel_us : launches * kernel_us;
    const double pass = std::max(host, gpu) + (wait == Wait::none ? 0 : 6);
    return std::max(static_cast<unsigned>(1000 * milliseconds / pass), 4U);
  }

  [[nodiscard]] std::string describe() const {
    using std::to_string;
    const std::array<const char*, 3> waits = {"a wait", "polling", "no wait"};
    return to_string(threads) + " threads, " + to_string(streams) + " streams, " +
           to_string(least_launches) + " to " + to_string(most_launches) +
           (irregular ? " irregular" : "") + " kernels of " + to_string(kernel_us) + " us, " +
           to_string(gap_us) + " us before each, " + to_string(tail_us) + " us after them, " +
           waits.at(static_cast<std::size_t>(wait));
  }
};

/// The same loop for a seed on every machine. No pass takes much over 5 ms.
inline LoopShape random_loop(std::uint32_t seed) {
  std::mt19937 random(seed);
  const auto one_of = [&](std::initializer_list<unsigned> choices) {
    return choices.begin()[random() % choices.size()];
  };
  LoopShape loop;
  loop.most_launches = one_of({1, 2, 3, 5, 8, 12, 24, 50, 120, 400});
  loop.least_launches = one_of({1, loop.most_launches, loop.most_launches});
  const unsigned longest = 5000 / loop.most_launches;
  loop.kernel_us = std::min(one_of({0, 0, 0, 3, 10, 30, 100, 300}), longest);
  loop.gap_us = std::min(one_of({0, 0, 0, 2, 8, 30, 100}), longest);
  loop.tail_us = one_of({0, 0, 0, 20, 200, 1000});
  loop.wait = static_cast<LoopShape::Wait>(one_of({0, 0, 0, 0, 1, 2}));
  loop.threads = one_of({1, 1, 1, 1, 2, 4});
  loop.streams = one_of({1, 1, 1, 0, 2, 16});
  loop.irregular = one_of({0, 0, 0, 1}) != 0;
  return loop;
}

}  // namespace bench
