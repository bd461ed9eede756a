// These bodies sleep for milliseconds in one mode only, so that no noise can change the verdict.

#include "support/rig.hpp"

#include <chrono>
#include <thread>

namespace {

constexpr unsigned calls = 100;

void sleep_if(bool condition) {
  if (condition) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

class Timed : public test::Rig {
 public:
  /// Two kernels, slow to record or slow to launch. The host waits for each call.
  capgraph::Stats run(capgraph::CapturedRegion& region, bool slow_to_record) {
    unsigned expected = cell.read();
    for (unsigned call = 0; call < calls; ++call) {
      region.run(stream, [&] {
        sleep_if(capgraph::is_capturing(stream) == slow_to_record);
        chain(cell, 2, call);
      });
      test::check(cudaStreamSynchronize(stream));
      expected = test::fold(test::fold(expected, call), call + 1);
    }
    CHECK(cell.read() == expected);
    return region.stats();
  }
};

}  // namespace

TEST_CASE_METHOD(Timed, "a region that loses to eager runs says so once, and runs eagerly",
                 "[.][self-timing]") {
  capgraph::CapturedRegion region;
  const capgraph::Stats stats = run(region, true);
  CHECK(stats.captures < calls / 3);
  CHECK(stats.failed_captures == 0);
  CHECK_CONTAINS(stats.last_reason, "a recorded call takes the host");
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "running eagerly");
  CHECK_CONTAINS(log.text(), "capgraph::layer");

  region.reset();
  CHECK(run(region, false).captures > stats.captures + (calls * 8 / 10));
}

TEST_CASE_METHOD(Timed, "a region that is told not to, or has prepared a key, ignores the clock",
                 "[.][self-timing]") {
  capgraph::Options options;
  options.self_timing = GENERATE(false, true);
  capgraph::CapturedRegion region(options);
  if (options.self_timing) region.prepare(stream, capgraph::key(), [&] { chain(cell + 1, 1); });
  CHECK(run(region, true).eager_runs == 1);
  CHECK(log.lines().empty());
}

CUDA_TEST("a body of one operation ends up eager, unless it has a key", "[.][self-timing]") {
  const auto body = [&](unsigned* cells, unsigned call) { test::mix(stream, cells, call); };
  CHECK(compare_keyed(200, [](unsigned) { return 1U; }, body).replays == 198);
  CHECK(compare(350, body).captures < 150);
  // On a slow machine, it may also say that the stream was idle.
  CHECK_CONTAINS(log.text(), "a single operation");
  CHECK(log.text().find("a single operation") == log.text().rfind("a single operation"));
}

CUDA_TEST("a region that leaves the stream idle through its body's host code warns",
          "[.][self-timing]") {
  capgraph::CapturedRegion region;
  while (region.stats().captures < 20 && region.stats().calls < calls) {
    region.run(stream, [&] {
      sleep_if(!capgraph::is_capturing(stream));
      sleep_if(true);
      chain(cell, 2);
    });
    test::check(cudaStreamSynchronize(stream));
  }
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "the stream is idle");
  CHECK_CONTAINS(log.text(), "capgraph::layer");
  CHECK_CONTAINS(log.text(), "a key");
}

CUDA_TEST("regions time themselves unless the environment says not to", "[no-sanitizer]") {
  const test::ChildRun child =
      test::run_child("[self-timing]", "env -u CAPGRAPH_VERIFY CAPGRAPH_SELF_TIMING=1");
  CHECK_CONTAINS(child.output, "tally 4 0 0");
  const auto one_kernel = [&](unsigned* cells, unsigned call) { test::mix(stream, cells, call); };
  CHECK(compare(200, one_kernel).eager_runs == 1);
}
