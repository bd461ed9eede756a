#include "support/rig.hpp"

#include <cstdio>

using capgraph::CapturedRegion;
using capgraph::key;
using test::mix;
using test::run_child;
using test::verifying;

CUDA_TEST("the report has each region's place, counters and reason") {
  const int line = __LINE__ + 1;
  CapturedRegion region(test::without_warm_up());
  for (int i = 0; i < 1234; ++i) region.run(stream, [&] { cudaStreamSynchronize(stream); });
  const std::string report = capgraph::report();
  CHECK_CONTAINS(report, "instantiations");
  CHECK_CONTAINS(report, "diagnostics_test.cpp:" + std::to_string(line));
  CHECK_CONTAINS(report, " 1234 ");
  CHECK_CONTAINS(report, "last reason: " + region.stats().last_reason);
}

CUDA_TEST("debug logging names a failed call before the body hears of it") {
  if (!test::driver_names_calls()) SKIP("the driver is older than CUDA 12.9");
  const test::Log debug(capgraph::LogLevel::debug);
  std::string seen;
  CapturedRegion(test::without_warm_up()).run(stream, [&] {
    if (cudaStreamSynchronize(stream) != cudaSuccess) seen = debug.text();
  });
  CHECK_CONTAINS(seen, "cuStreamSynchronize");
}

CUDA_TEST("a sink may ask for a report or throw, and the level off silences it") {
  const bool silent = GENERATE(false, true);
  int messages = 0;
  capgraph::set_log_level(silent ? capgraph::LogLevel::off : capgraph::LogLevel::warn);
  capgraph::set_log_sink([&](capgraph::LogLevel, std::string_view) {
    ++messages;
    throw std::runtime_error(capgraph::report());
  });
  compare(10, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call);
    cudaStreamSynchronize(stream);
  });
  CHECK(messages == (silent ? 0 : 1));
}

CUDA_TEST("verification passes a sound key, and still replays") {
  const capgraph::Stats stats = compare_keyed(
      10, [](unsigned call) { return call % 2; },
      [&](unsigned* cells, unsigned value) {
        chain(cells, 2, value);
        cudaMemsetAsync(cells + 1, 1, 4, stream);
        cudaMemcpyAsync(cells + 2, cells, 4, cudaMemcpyDefault, stream);
      },
      verifying());
  CHECK(stats.replays == 8);
  CHECK(log.lines().empty());
}

CUDA_TEST("verification names what a key misses, and does no work") {
  using Change = std::pair<std::function<void(unsigned)>, std::string>;
  const std::vector<Change> changes = {
      {[&](unsigned i) { mix(stream, cell, i); }, "argument 1 of node 1 (kernel test::mix_kernel)"},
      {[&](unsigned i) { mix(stream, cell + i, 1); }, "argument 0 of node 1"},
      {[&](unsigned i) { mix(stream, cell, 1, i + 1); }, "grid of node 1"},
      {[&](unsigned i) { i == 0 ? mix(stream, cell, 1) : test::absorb(stream, cell, cell); },
       "is kernel test::absorb_kernel"},
      {[&](unsigned i) { chain(cell, i + 1); }, "number of nodes, from 2 to 3"},
      {[&](unsigned i) { cudaMemsetAsync(cell + 1, static_cast<int>(i), 4, stream); },
       "value of node 1"},
      {[&](unsigned i) { cudaMemcpyAsync(cell + 5, cell + i, 4, cudaMemcpyDefault, stream); },
       "source of node 1"},
  };
  for (const Change& change : changes) {
    CapturedRegion region(verifying());
    const auto run = [&](unsigned i) {
      region.run(stream, key(), [&] {
        mix(stream, cell, 1);
        change.first(i);
      });
    };
    run(0);
    const unsigned before = cell.read();
    CHECK_ERROR(run(1), change.second);
    CHECK(cell.read() == before);
  }
}

CUDA_TEST("verification reports work that strays onto the legacy stream, and loses none") {
  const capgraph::Stats stats = compare_keyed(
      4, [](unsigned) { return 1U; },
      [&](unsigned* cells, unsigned value) {
        mix(stream, cells, value);
        mix(nullptr, cells + 1, value);
      },
      verifying());
  CHECK(stats.launches == 0);
  CHECK_CONTAINS(log.text(), "strayed onto the legacy stream");
}

CUDA_TEST("verification has no quarrel with a region on the legacy stream") {
  CapturedRegion region(verifying());
  for (int i = 0; i < 20; ++i) {
    region.run(nullptr, [&](cudaStream_t given) { mix(given, cell, 1); });
  }
  CHECK(region.stats().launches == 20);
}

TEST_CASE("child: regions", "[.]") {
  const test::Stream stream;
  const test::Cells cell;
  static CapturedRegion lasting;
  CapturedRegion stale(capgraph::Place{"a/b \"odd\".cu", 7});
  for (unsigned i = 0; i < 5; ++i) {
    lasting.run(stream, [&] { mix(stream, cell, i); });
    CAPTURED(stream) { cudaStreamSynchronize(stream); };
    std::puts(
        test::error_of([&] { stale.run(stream, key(), [&] { mix(stream, cell, i); }); }).c_str());
  }
  std::printf("launches: %d\n", static_cast<int>(lasting.stats().launches));
}

CUDA_TEST("switches are read in any letter case, and nonsense warns", "[no-sanitizer]") {
  const test::ChildRun off =
      run_child("child: regions", "CAPGRAPH_DISABLE=On CAPGRAPH_VERIFY=maybe CAPGRAPH_LOG=loud");
  CHECK_CONTAINS(off.output, "launches: 0");
  CHECK_CONTAINS(off.output, "CAPGRAPH_LOG=loud is not understood");

  const test::ChildRun on =
      run_child("child: regions", "CAPGRAPH_DISABLE=maybe CAPGRAPH_VERIFY=TRUE CAPGRAPH_LOG=Debug");
  CHECK_CONTAINS(on.output, "CAPGRAPH_DISABLE=maybe is not understood");
  CHECK_CONTAINS(on.output, "launches: 4");
  CHECK_CONTAINS(on.output, "the work has changed");
  CHECK_CONTAINS(on.output, "instantiated a graph");
}

CUDA_TEST("a process with live static regions exits cleanly, with its report and drawings",
          "[no-sanitizer]") {
  const test::TemporaryFolder folder;
  const test::ChildRun child = run_child(
      "child: regions", "CAPGRAPH_REPORT=1 CAPGRAPH_LOG=OFF CAPGRAPH_DUMP=" + folder.path());
  CHECK(child.status == 0);
  CHECK(child.output.find("running eagerly") == std::string::npos);
  CHECK_CONTAINS(child.output, "b \"odd\".cu:7");
  CHECK_CONTAINS(child.output, "last reason: ");

  const auto files = folder.files();
  REQUIRE(files.size() == 2);
  CHECK_CONTAINS(files.begin()->first, "b__odd_.cu_7-");
  CHECK_CONTAINS(files.begin()->second, "test::mix_kernel");
}
