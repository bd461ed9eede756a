#pragma once

#include "loop_shape.hpp"

#include <tuple>
#include <vector>

namespace bench {

struct LoopRow {
  const char* name;
  double limit;  ///< Of its time under capgraph-run, as a share of its time alone.
  LoopShape shape;
};

/// Loops in which holding launches can lose.
inline std::vector<LoopRow> loop_rows() {
  using Shape = LoopShape;
  std::vector<LoopRow> rows;
  const auto add = [&](const char* name, double limit, unsigned least, unsigned most,
                       unsigned kernel_us = 0) -> Shape& {
    rows.push_back({name, limit, {least, most, kernel_us}});
    return rows.back().shape;
  };
  add("5 kernels of 100 us, each prepared for as long", 1.05, 5, 5, 100).gap_us = 100;
  add("24 kernels of 20 us, each prepared for as long", 1.05, 24, 24, 20).gap_us = 20;
  for (const auto& [name, least, most] : {std::tuple{"1 to 4 kernels beside host work", 1U, 4U},
                                          {"2 or 3 kernels beside host work", 2U, 3U}}) {
    Shape& beside = add(name, 1.05, least, most, 200);
    beside.tail_us = 200;
    beside.kernels_share_time = true;
  }
  for (const auto& [name, limit, threads, kernels] :
       {std::tuple{"4 threads, a launch and a wait", 1.00, 4U, 1U},
        {"16 threads, a launch and a wait", 1.00, 16U, 1U},
        {"the same with 8 kernels in turn", 1.05, 16U, 8U}}) {
    Shape& each_waits = add(name, limit, 1, 1);
    each_waits.threads = threads;
    each_waits.kernels = kernels;
  }
  add("8 threads, 4 launches and a wait", 0.80, 4, 4).threads = 8;
  Shape& per_thread = add("the same on per-thread streams", 0.80, 4, 4);
  per_thread.threads = 8;
  per_thread.streams = 0;
  Shape& requests = add("a thread for each request", 1.05, 4, 4);
  requests.thread_for_each_pass = true;
  requests.streams = 0;
  add("after 256 threads have ended", 0.50, 100, 100).ended_threads = 256;
  add("after 1,000 threads have ended", 0.50, 100, 100).ended_threads = 1000;
  Shape& in_turn = add("64 streams in turn", 1.05, 1, 1);
  in_turn.streams = 64;
  in_turn.kernels = 40;
  in_turn.wait = Shape::Wait::none;
  Shape& irregular = add("irregular bursts on 16 streams", 1.05, 1, 60);
  irregular.streams = 16;
  irregular.irregular = true;
  Shape& shared = add("a shared-memory limit for each launch, after 10,000 kinds", 1.05, 4, 4);
  shared.setting = Shape::Setting::shared_limit;
  shared.earlier_kinds = 10'000;
  shared.wait = Shape::Wait::none;
  add("a device setting set to its value on each pass", 1.05, 20, 20).setting =
      Shape::Setting::same_cache;
  add("a carveout that alternates", 1.05, 20, 20).setting = Shape::Setting::carveout;
  add("one burst of 170 kernels", 1.10, 170, 170).passes = 1;
  add("one burst of 380 kernels of 10 us", 1.03, 380, 380, 10).passes = 1;
  add("one burst of 2,000 kernels", 0.80, 2000, 2000).passes = 1;
  return rows;
}

}  // namespace bench
