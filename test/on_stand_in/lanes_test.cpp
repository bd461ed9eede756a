// The driver can crash if a thread asks about a stream while another ends that stream's capture.

#include "support/driver_patch.hpp"
#include "support/rig.hpp"

#include <set>
#include <thread>

namespace {

/// The lane of a `parallel` of two.
cudaStream_t fork_once(cudaStream_t stream, unsigned* cell) {
  cudaStream_t lane = nullptr;
  capgraph::parallel(stream, 2, [&](cudaStream_t on, int index) {
    test::mix(on, cell + index, 1);
    lane = on;
  });
  return lane;
}

void capture_by_hand(cudaStream_t stream, const std::function<void()>& body) {
  test::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  body();
  cudaGraph_t graph = nullptr;
  test::check(cudaStreamEndCapture(stream, &graph));
  static_cast<void>(capgraph::Graph::adopt(graph));
}

}  // namespace

CUDA_TEST("no other thread asks about a lane until the capture that it joined has ended") {
  std::set<CUstream> asked;
  PATCH_DRIVER(info, capture_info, [&](CUstream about, auto... rest) {
    asked.insert(about);
    return info.real(about, rest...);
  });
  PATCH_DRIVER(status, is_capturing, [&](CUstream about, auto... rest) {
    asked.insert(about);
    return status.real(about, rest...);
  });
  const test::Stream other;
  const auto body = [&] {
    cudaStream_t lane = fork_once(stream, cell);
    CHECK(fork_once(stream, cell) == lane);
    asked.clear();
    std::thread([&] { fork_once(other, cell + 2); }).join();
    CHECK(asked.count(lane) == 0);
  };
  if (GENERATE(false, true)) {
    capture_by_hand(stream, body);
  } else {
    capgraph::CapturedRegion region(test::without_warm_up());
    region.run(stream, body);
    CHECK(region.stats().launches == 1);
  }
}

CUDA_TEST("lanes are used again once their capture has ended") {
  std::set<cudaStream_t> lanes;
  const std::array<test::Stream, 20> parents;
  for (const test::Stream& parent : parents) {
    static_cast<void>(capgraph::capture(parent, [&] { lanes.insert(fork_once(parent, cell)); }));
  }
  for (int i = 0; i < 20; ++i) {
    capture_by_hand(stream, [&] { lanes.insert(fork_once(stream, cell)); });
  }
  CHECK(lanes.size() <= 2);
}
