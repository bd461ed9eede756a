#include "support/driver_patch.hpp"
#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

using capgraph::if_then;
using capgraph::Stats;
using capgraph::while_loop;
using test::folded;
using test::mix;

namespace {

void add(cudaStream_t stream, int* target, int amount) {
  capgraph::launch(stream, {1, 1}, test::add_kernel, target, amount);
}

class Flow : public test::Rig {
 public:
  /// Runs `body` once for each input, in one of four ways, and returns the cell after each.
  std::vector<unsigned> run(const std::vector<int>& inputs, const std::function<void()>& body) {
    enum Way { eager, captured, unkeyed, keyed };
    const Way way = GENERATE(eager, captured, unkeyed, keyed);
    capgraph::GraphExec exec;
    if (way == captured) exec = capgraph::capture(stream, body).instantiate();
    capgraph::CapturedRegion region(test::without_warm_up());
    std::vector<unsigned> results;
    for (const int input : inputs) {
      cell.write({0, static_cast<unsigned>(input), 0});
      if (way == eager) body();
      if (way == captured) exec.launch(stream);
      if (way == unkeyed) region.run(stream, body);
      if (way == keyed) region.run(stream, capgraph::key(), body);
      results.push_back(cell.read());
    }
    INFO(region.stats().last_reason);
    CHECK(region.stats().updates == (way == unkeyed ? inputs.size() - 1 : 0));
    CHECK(region.stats().replays == (way == keyed ? inputs.size() - 1 : 0));
    return results;
  }

  [[nodiscard]] auto folding(unsigned value) const {
    return [this, value](cudaStream_t inner) { mix(inner, cell, value); };
  }

  [[nodiscard]] auto count_down() const {
    return [this](cudaStream_t inner) {
      test::absorb(inner, cell, cell + 1);
      add(inner, flag, -1);
    };
  }

  int* flag = cell.as_int() + 1;
};

using Results = std::vector<unsigned>;

}  // namespace

TEST_CASE_METHOD(Flow, "if_then runs its body for any flag but zero, in stream order") {
  CHECK(run({1, 0, -7}, [&] {
          capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, 1);
          if_then(stream, flag, folding(2));
          if_then(stream, flag, [](cudaStream_t) {});
          mix(stream, cell, 3);
        }) == Results{folded({1, 2, 3}), folded({1, 3}), folded({1, 2, 3})});
}

TEST_CASE_METHOD(Flow, "only one of then and else runs, even if it changes the flag") {
  CHECK(run({1, 0}, [&] { if_then(stream, flag, count_down(), folding(5)); }) == Results{1, 5});
}

TEST_CASE_METHOD(Flow, "switch_on runs one case, or none") {
  CHECK(run({0, 1, 2, 3, -1}, [&] {
          capgraph::switch_on(
              stream, flag,
              [&](cudaStream_t inner) {
                mix(inner, cell, 10);
                add(inner, flag, 1);
              },
              folding(11), folding(12));
        }) == Results{10, 11, 12, 0, 0});
}

TEST_CASE_METHOD(Flow, "while_loop tests before each pass") {
  CHECK(run({3, 0, 1}, [&] { while_loop(stream, flag, count_down()); }) ==
        Results{folded({3, 2, 1}), 0, 1});
}

TEST_CASE_METHOD(Flow, "do_while doesn't test before the first") {
  CHECK(run({0, 1}, [&] { capgraph::do_while(stream, flag, folding(4), 2); }) ==
        Results{4, folded({4, 4})});
}

TEST_CASE_METHOD(Flow, "a cap bounds the passes of each launch") {
  CHECK(run({5, 1, 9}, [&] {
          while_loop(stream, flag, count_down(), 2);
          capgraph::do_while(stream, flag, folding(7), 0);
        }) == Results{folded({5, 4}), 1, folded({9, 8})});
}

TEST_CASE_METHOD(Flow, "loops, branches and forks nest") {
  CHECK(run({2, 0}, [&] {
          capgraph::parallel(
              stream, [](cudaStream_t) {},
              [&](cudaStream_t side) {
                while_loop(side, flag, [&](cudaStream_t pass) {
                  capgraph::parallel(
                      pass, [&](cudaStream_t s) { add(s, flag, -1); },
                      [&](cudaStream_t s) { capgraph::memset_async(s, cell + 2, 1, 1); });
                  if_then(pass, flag, folding(1),
                          [&](cudaStream_t s) { while_loop(s, flag + 1, folding(2), 2); });
                  test::absorb(pass, cell, cell + 2);
                });
              });
        }) == Results{folded({1, 1, 2, 2, 1}), 0});
}

TEST_CASE_METHOD(Flow, "a flag may live in scratch memory, and a body may upload") {
  CHECK(run({1, 0}, [&] {
          void* scratch = nullptr;
          test::check(cudaMallocAsync(&scratch, 4, stream));
          capgraph::memcpy_async(stream, scratch, flag, 4);
          if_then(stream, static_cast<int*>(scratch), [&](cudaStream_t inner) {
            const unsigned value = 6;
            capgraph::upload(inner, cell, &value, 4);
          });
          test::check(cudaFreeAsync(scratch, stream));
        }) == Results{6, 0});
}

TEST_CASE_METHOD(Flow, "arguments and caps in bodies take updates, and clusters are noticed") {
  test::skip_without_clusters();
  cell.write({0, 1});
  const Stats stats = compare(9, [&](unsigned* cells, unsigned call) {
    while_loop(
        stream, flag,
        [&](cudaStream_t pass) {
          if_then(pass, flag, [&](cudaStream_t inner) {
            capgraph::launch(inner, capgraph::LaunchConfig(8, 1).cluster(2 << (call % 2)),
                             test::mix_kernel, cells, call);
          });
        },
        call);
  });
  CHECK(stats.instantiations == 2);
  CHECK(stats.updates == 6);
}

TEST_CASE_METHOD(
    Flow, "a body that a conditional node can't hold sends the region to eager, with the reason") {
  cell.write({0, 1});
  void* memory = nullptr;
  using Case = std::pair<std::function<void(cudaStream_t)>, std::string>;
  const std::vector<Case> cases = {
      {[](cudaStream_t s) { capgraph::on_host(s, [] {}); }, "can't hold this node: host"},
      {[&](cudaStream_t s) { cudaMallocAsync(&memory, 4, s), cudaFreeAsync(memory, s); },
       "can't hold this node: allocation"},
      {[](cudaStream_t s) { cudaStreamSynchronize(s); }, "can't be recorded"},
      {[&](cudaStream_t) { cudaMalloc(&memory, 4), cudaFree(std::exchange(memory, nullptr)); },
       "can't be recorded"},
      {[&](cudaStream_t) { mix(stream, cell + 5, 1); }, "outer stream"},
  };
  for (const Case& tried : cases) {
    const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
      mix(stream, cells, call);
      if_then(stream, flag, [&](cudaStream_t outer) {
        if_then(outer, flag, [&](cudaStream_t inner) {
          mix(inner, cells, 1);
          tried.first(inner);
        });
      });
    });
    CHECK(stats.launches == 0);
    CHECK_CONTAINS(stats.last_reason, tried.second);
  }
  CHECK_ERROR(capgraph::capture(stream, [&] { if_then(stream, flag, cases[2].first); }),
              "can't be recorded");
}

TEST_CASE_METHOD(Flow, "a body in a branch that leaks work onto the region's stream is noticed") {
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call);
    capgraph::parallel(
        stream, [](cudaStream_t) {},
        [&](cudaStream_t lane) {
          if_then(lane, flag, [&](cudaStream_t) { mix(stream, cells, 9); });
        });
  });
  CHECK_CONTAINS(stats.last_reason, "outer stream");
}

TEST_CASE_METHOD(Flow, "a region doesn't count its nodes for each branch, and still sees a leak") {
  constexpr unsigned branches = 200;
  const bool leaks = GENERATE(false, true);
  const test::Stream side;
  const test::Event event;
  std::size_t nodes_listed = 0;
  PATCH_DRIVER(listing, graph_get_nodes, [&](auto graph, auto* nodes, auto* count) {
    const CUresult status = listing.real(graph, nodes, count);
    nodes_listed += *count;
    return status;
  });
  const Stats stats = compare(2, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call);
    test::order(stream, side, event);
    for (unsigned i = 0; i < branches; ++i) {
      if_then(stream, flag, [&](cudaStream_t outer) {
        if_then(outer, flag,
                [&](cudaStream_t on) { mix(leaks && i == 150 ? side : on, cells, i); });
      });
    }
    test::order(side, stream, event);
  });
  CHECK(nodes_listed < 100 * branches);
  CHECK(stats.launches == (leaks ? 0 : 1));
  if (leaks) CHECK_CONTAINS(stats.last_reason, "outer stream");
}

TEST_CASE_METHOD(Flow, "a body that throws only matters if it is taken") {
  const bool catches = GENERATE(false, true);
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    try {
      if_then(
          stream, flag, [](cudaStream_t) { throw std::logic_error("never taken"); },
          [&](cudaStream_t inner) { mix(inner, cells, call); });
    } catch (const std::logic_error&) {
      if (!catches) throw;
    }
  });
  CHECK(stats.launches == 0);
}

TEST_CASE_METHOD(Flow, "a flag on the host, or a negative cap, is refused") {
  const int on_host = 1;
  CHECK_ERROR(if_then(stream, &on_host, folding(1)), "device memory");
  CHECK_ERROR(capgraph::capture(stream, [&] { if_then(stream, nullptr, folding(1)); }),
              "device memory");
  CHECK_ERROR(while_loop(stream, flag, folding(1), -1), "cap on passes");
}

TEST_CASE_METHOD(Flow,
                 "conditionals work in someone else's capture, but such a graph isn't updated") {
  const auto record = [&] {
    cudaGraph_t raw = nullptr;
    test::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    while_loop(stream, flag, count_down(), 5);
    test::check(cudaStreamEndCapture(stream, &raw));
    return capgraph::Graph::adopt(raw);
  };
  cell.write({0, 2});
  capgraph::GraphExec exec = record().instantiate();
  exec.launch(stream);
  CHECK(cell.read() == folded({2, 1}));
  CHECK(exec.try_update(record()).reason == capgraph::UpdateReason::not_supported);
}
