// Programs that mark no loop, as under capgraph-run, so the layer must find out what they do.

#include "layer/support/layer_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

using namespace std::chrono_literals;

namespace {

void pass_unmarked(const std::string& test_name, const std::string& environment = "") {
  test::pass_in_child(test_name, "CAPGRAPH_DEFER_ALL=1 CAPGRAPH_SELF_TIMING=1 " + environment);
}

}  // namespace

LAYER_TEST("as an autotuner", "[.]") {
  static std::vector<std::string> calls;
  const test::Event start;
  const test::Event stop;
  unsigned* target = cell;
  unsigned value = 1;
  std::array<void*, 2> arguments = {static_cast<void*>(&target), &value};
  const auto calls_in_timed_launch = [&](unsigned threads) {
    calls.clear();
    MUST(cudaEventRecord(start, stream));
    stand_in::before_call([](std::string_view name) { calls.emplace_back(name); });
    MUST(cudaLaunchKernel(reinterpret_cast<const void*>(test::mix_kernel), 1, threads,
                          arguments.data(), 0, stream));
    MUST(cudaEventRecord(stop, stream));
    stand_in::before_call(nullptr);
    MUST(cudaStreamSynchronize(stream));
    return calls;
  };
  const auto has = [](const std::vector<std::string>& names, const char* part) {
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& name) { return name.find(part) != name.npos; });
  };
  test::launch_chain(stream, cell, 1);
  for (unsigned threads = 2; threads < 12; ++threads) {
    const std::vector<std::string> names = calls_in_timed_launch(threads / 2 * 2);
    CHECK(has(names, "Launch"));
    CHECK_FALSE(has(names, "Func"));
    CHECK_FALSE(has(names, "Graph"));
  }
  // Events in a loop don't keep it from getting graphs.
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (!has(calls_in_timed_launch(2), "Graph")) {
    REQUIRE(std::chrono::steady_clock::now() < deadline);
  }
}

TEST_CASE("the layer neither holds nor studies a new kernel between two events") {
  pass_unmarked("as an autotuner");
}

LAYER_TEST("as a server", "[.]") {
  static std::atomic<int> graphs{0};
  const bool has_threads = std::getenv("THREADS") != nullptr;
  const auto serve = [&](cudaStream_t on) {
    test::launch_chain(on, cell, 8);
    MUST(cudaStreamSynchronize(on));
  };
  stand_in::before_graph_launch([] { ++graphs; });
  unsigned expected = 0;
  for (const auto deadline = std::chrono::steady_clock::now() + 5s; graphs < 10;) {
    has_threads ? std::thread(serve, cudaStreamPerThread).join() : serve(test::Stream());
    expected = test::after_chain(expected, 8);
    if (std::chrono::steady_clock::now() > deadline) break;
  }
  stand_in::before_graph_launch(nullptr);
  CHECK(graphs >= 10);
  CHECK(cell.read() == expected);
}

TEST_CASE("launches that recur earn a graph, though each request has a new stream or thread") {
  pass_unmarked("as a server", GENERATE("", "THREADS=1"));
}

LAYER_TEST("as a loop that stops reading", "[.]") {
  static int questions = 0;
  static std::atomic<int> graphs{0};
  unsigned value = 0;
  for (int pass = 0; pass < 300; ++pass) {
    test::launch_chain(nullptr, cell, 4);
    MUST(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
  }
  stand_in::before_call([](std::string_view name) { questions += name == "cuCtxGetId" ? 1 : 0; });
  stand_in::before_graph_launch([] { ++graphs; });
  // A thread that has gone back to plain launches asks nothing in any case.
  const auto waits_with_graphs = [&] {
    graphs = questions = 0;
    for (int pass = 0; pass < 2000; ++pass) {
      test::launch_chain(nullptr, cell, 4);
      MUST(cudaDeviceSynchronize());
    }
    return graphs > 0;
  };
  CHECK(test::eventually(waits_with_graphs));
  stand_in::before_call(nullptr);
  stand_in::before_graph_launch(nullptr);
  CHECK(questions < 100);
}

TEST_CASE("waits that gain nothing by sole use seldom ask whether it could begin") {
  pass_unmarked("as a loop that stops reading");
}
