// A region never does something surprising in silence, and its advice fits the program.

#include "support/rig.hpp"

#include <cstdlib>

using capgraph::CapturedRegion;
using capgraph::key;
using test::check;
using test::folded;
using test::mix;

CUDA_TEST("the first time that a body runs twice, the region says so, why, and what avoids it") {
  CapturedRegion region;
  int runs = 0;
  const auto call = [&](bool waits) {
    region.run(stream, [&] {
      ++runs;
      mix(stream, cell, 1);
      if (waits) check(cudaStreamSynchronize(stream));
    });
  };
  for (int i = 0; i < 3; ++i) call(false);
  CHECK(log.lines().empty());
  call(true);
  CHECK(runs == 5);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "host code ran twice");
  CHECK_CONTAINS(log.text(), region.stats().last_reason);
  CHECK_CONTAINS(log.text(), "link capgraph::layer");
  for (int i = 0; i < 20; ++i) call(i % 2 == 0);
  CHECK(log.lines().size() == 1);
}

CUDA_TEST("a lasting cause is still warned about after another made the body run twice") {
  CapturedRegion region(test::without_warm_up());
  region.run(stream, [&] { cudaStreamSynchronize(stream); });
  const unsigned pageable = 1;
  for (int i = 0; i < 8; ++i) {
    region.run(stream, [&] { capgraph::memcpy_async(stream, cell, &pageable, sizeof pageable); });
  }
  REQUIRE(log.lines().size() == 2);
  CHECK_CONTAINS(log.lines().back(), "pageable");
}

CUDA_TEST("without retries, one dropped recording ends recording until the region is reset") {
  capgraph::Options options = test::without_warm_up();
  options.retry_recording = false;
  options.verify = GENERATE(false, true);
  CapturedRegion region(options);
  const auto hit = [&] { region.run(stream, key(), [&] { mix(stream, cell + 1, 1); }); };
  hit();
  int runs = 0;
  for (int i = 0; i < 300; ++i) {
    region.run(stream, [&] {
      ++runs;
      mix(stream, cell, 1);
      if (i % 2 == 0) cudaStreamSynchronize(stream);
    });
  }
  hit();
  CHECK(runs == 301);
  CHECK(region.stats().failed_captures == 1);
  CHECK(region.stats().captures == 1);
  CHECK(region.stats().replays == 1);
  CHECK_CONTAINS(log.text(), "won't record again");

  region.reset();
  region.run(stream, [&] { mix(stream, cell + 1, 2); });
  CHECK(region.stats().captures == 2);
  CHECK(cell.read(1) == folded({1, 1, 2}));
}

CUDA_TEST("a body whose work keeps going to another stream is warned about, and backs off") {
  const test::Stream other;
  const bool keyed = GENERATE(false, true);
  CapturedRegion region;
  for (int i = 0; i < 100; ++i) {
    const auto body = [&] { mix(other, cell, 0); };
    keyed ? region.run(stream, key(), body) : region.run(stream, body);
  }
  CHECK(region.stats().captures < 10);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "no work on the region's stream");
  CHECK_CONTAINS(log.text(), "cublasSetStream");
}

CUDA_TEST("a body that has work on every other call isn't taken for one that strays") {
  const capgraph::Stats stats = compare(41, [&](unsigned* cells, unsigned call) {
    if (call % 2 == 0) mix(stream, cells, call);
  });
  CHECK(stats.launches == 20);
  CHECK(log.lines().empty());
}

CUDA_TEST("a pending error is named") {
  CapturedRegion region;
  CHECK(cudaSetDevice(1000) == cudaErrorInvalidDevice);
  region.run(stream, [] {});
  CHECK_CONTAINS(region.stats().last_reason, cudaGetErrorName(cudaErrorInvalidDevice));
  CHECK_ERROR(region.prepare(stream, key(), [] {}), cudaGetErrorString(cudaErrorInvalidDevice));
  cudaGetLastError();
}

CUDA_TEST("the legacy stream's message gives the ways out that need no edit") {
  CapturedRegion region;
  region.run(cudaStreamLegacy, [] {});
  CHECK_CONTAINS(region.stats().last_reason, "capgraph::layer");
  CHECK_CONTAINS(region.stats().last_reason, "--default-stream per-thread");
}

CUDA_TEST("no message advises linking the shim where it is linked") {
  CapturedRegion region(test::without_warm_up());
  region.run(stream, [&] { test::foreign_mix(stream, cell, 1); });
  const std::string reason = region.stats().tape_reason;
  CHECK_CONTAINS(reason, test::intercepted() ? "wrappers see none" : "Link capgraph::layer");
  CHECK((reason.find("capgraph::intercept") == std::string::npos) == test::intercepted());
}

TEST_CASE("child: a checking macro exits", "[.]") {
  const test::Stream stream;
  for (int i = 0; i < 2; ++i) {
    CAPTURED(stream) {
      if (cudaStreamSynchronize(stream) != cudaSuccess) std::exit(3);
    };
  }
}

CUDA_TEST("a body that exits while it is recorded is told which call failed", "[no-sanitizer]") {
  const test::ChildRun child = test::run_child("child: a checking macro exits");
  CHECK(WEXITSTATUS(child.status) == 3);
  CHECK_CONTAINS(child.output, "warnings_test.cpp:");
  CHECK_CONTAINS(child.output, "exiting in a body that is being recorded");
  if (test::driver_names_calls()) CHECK_CONTAINS(child.output, "cuStreamSynchronize");
}
