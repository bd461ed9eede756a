#include "support/rig.hpp"

#include <stdexcept>

using capgraph::capture;
using capgraph::CaptureMode;
using capgraph::Graph;
using capgraph::GraphExec;
using test::folded;
using test::mix;

CUDA_TEST("capture records without running, in every mode") {
  const auto mode = GENERATE(CaptureMode::global, CaptureMode::thread_local_, CaptureMode::relaxed);
  const Graph graph = capture(stream, [&] { chain(cell, 2); }, mode);
  CHECK(cell.read() == 0);
  const GraphExec exec = graph.instantiate();
  exec.upload(stream);
  CHECK(cell.read() == 0);
  exec.launch(stream);
  exec.launch(stream);
  CHECK(cell.read() == folded({1, 2, 1, 2}));
}

CUDA_TEST("only relaxed mode lets the body allocate") {
  void* memory = nullptr;
  const auto body = [&] { cudaMalloc(&memory, 4); };
  CHECK_FALSE(capgraph::try_capture(stream, body));
  CHECK(capgraph::try_capture(stream, body, CaptureMode::relaxed));
  CHECK(cudaFree(memory) == cudaSuccess);
}

CUDA_TEST("the capture status follows a capture") {
  CHECK_FALSE(capgraph::is_capturing(stream));
  CHECK(capgraph::capture_status(stream).id == 0);
  std::vector<std::uint64_t> ids;
  for (int i = 0; i < 2; ++i) {
    CHECK_FALSE(capgraph::try_capture(stream, [&](cudaStream_t given) {
      CHECK(given == stream);
      CHECK(capgraph::capture_status(stream).state == capgraph::CaptureState::active);
      ids.push_back(capgraph::capture_status(stream).id);
      cudaStreamSynchronize(stream);
      CHECK(capgraph::capture_status(stream).state == capgraph::CaptureState::invalidated);
      CHECK(capgraph::is_capturing(stream));
    }));
  }
  CHECK(ids.at(0) != ids.at(1));
}

CUDA_TEST("asking about the legacy stream doesn't disturb a blocking stream's capture") {
  const test::Stream blocking(cudaStreamDefault);
  CHECK(capgraph::try_capture(blocking, [] { CHECK_FALSE(capgraph::is_capturing(nullptr)); }));
}

CUDA_TEST("a failed capture's error names the call and the caller's line") {
  const auto body = [&] { test::check(cudaStreamSynchronize(stream)); };
  const int line = __LINE__ + 2;
  try {
    static_cast<void>(capture(stream, body));
    FAIL("nothing was thrown");
  } catch (const capgraph::Error& error) {
    CHECK(error.code() == cudaErrorStreamCaptureInvalidated);
    CHECK_CONTAINS(error.what(), "capture_test.cpp:" + std::to_string(line));
    CHECK_CONTAINS(error.what(),
                   test::driver_names_calls() ? "cuStreamSynchronize" : "invalidated");
  }
}

CUDA_TEST("the body's own exception passes through, and the capture ends") {
  const auto body = [&] {
    mix(stream, cell, 1);
    throw std::logic_error("mine");
  };
  CHECK_THROWS_AS(capture(stream, body), std::logic_error);
  CHECK_THROWS_AS(capgraph::try_capture(stream, body), std::logic_error);
  CHECK(cell.read() == 0);
}

CUDA_TEST("capture refuses what it can't record") {
  CHECK_ERROR(capture(nullptr, [] {}), "legacy default stream");
  CHECK_ERROR(capture(stream, [] {}, static_cast<CaptureMode>(9)), "capture mode");
  CHECK(capgraph::try_capture(stream,
                              [&] { CHECK_ERROR(capture(stream, [] {}), "already capturing"); }));

  const test::Stream side;
  const test::Event event;
  CHECK_ERROR(capture(stream,
                      [&] {
                        test::order(stream, side, event);
                        mix(side, cell, 1);
                      }),
              "unjoined");
  CHECK_FALSE(capgraph::is_capturing(side));
}

CUDA_TEST("an update takes new arguments, and a refusal changes nothing") {
  GraphExec exec = capture(stream, [&] { chain(cell, 2); }).instantiate();
  exec.update(capture(stream, [&] { chain(cell, 2, 5); }));
  const Graph longer = capture(stream, [&] { chain(cell, 3); });
  CHECK(exec.try_update(longer).reason == capgraph::UpdateReason::topology_changed);
  CHECK_ERROR(exec.update(longer), "topology changed");

  const Graph other_kind = capture(stream, [&] {
    mix(stream, cell, 1);
    cudaMemsetAsync(cell, 0, 4, stream);
  });
  const capgraph::UpdateResult result = exec.try_update(other_kind);
  CHECK_FALSE(result);
  CHECK(result.node == other_kind.nodes().back());
  exec.launch(stream);
  CHECK(cell.read() == folded({5, 6}));
}

CUDA_TEST("an update that would keep old cluster dimensions is refused") {
  test::skip_without_clusters();
  const auto clustered = [&](unsigned size) {
    capgraph::LaunchConfig config(8, 1);
    if (size > 0) config.cluster(size);
    return capture(stream, [&] { capgraph::launch(stream, config, test::mix_kernel, cell, 0); });
  };
  const auto [from, to] = GENERATE(std::pair(2U, 4U), std::pair(2U, 0U), std::pair(0U, 2U));
  GraphExec exec = clustered(from).instantiate();
  exec.launch(stream);
  const Graph next = clustered(to);
  const capgraph::UpdateResult result = exec.try_update(next);
  CHECK(result.reason == capgraph::UpdateReason::attributes_changed);
  CHECK(result.node == next.nodes().front());
  CHECK(exec.try_update(clustered(from)));
}

CUDA_TEST("owners move, release and adopt, and an empty one says so") {
  Graph first = capture(stream, [&] { mix(stream, cell, 3); });
  Graph second = std::move(first);
  CHECK_ERROR(first.instantiate(), "graph is empty");  // NOLINT(bugprone-use-after-move)
  const Graph third = Graph::adopt(second.release());
  CHECK(second.get() == nullptr);

  GraphExec exec = third.instantiate();
  const GraphExec adopted = GraphExec::adopt(exec.release());
  CHECK_FALSE(exec);
  CHECK_ERROR(exec.launch(stream), "executable is empty");
  CHECK_ERROR(exec.try_update(third), "executable is empty");
  CHECK_ERROR(third.instantiate().update(second), "graph is empty");
  adopted.launch(stream);
  CHECK(cell.read() == 3);
}

CUDA_TEST("owners and regions can be made and destroyed in mid-capture") {
  Graph graph = capture(stream, [&] { mix(stream, cell, 1); });
  GraphExec exec = graph.instantiate();
  exec.launch(stream);
  std::optional<capgraph::CapturedRegion> region(test::without_warm_up());
  region->run(stream, [&] { mix(stream, cell, 2); });
  capture(
      stream,
      [&] {
        exec = graph.instantiate();
        exec = {};
        graph = {};
        region.reset();
        mix(stream, cell, 3);
      },
      GENERATE(CaptureMode::global, CaptureMode::thread_local_))
      .instantiate()
      .launch(stream);
  CHECK(cell.read() == folded({1, 2, 3}));
}

CUDA_TEST("a refused update doesn't hide the user's pending error") {
  GraphExec exec = capture(stream, [&] { chain(cell, 1); }).instantiate();
  cudaSetDevice(-1);
  CHECK_FALSE(exec.try_update(capture(stream, [&] { chain(cell, 2); })));
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}
