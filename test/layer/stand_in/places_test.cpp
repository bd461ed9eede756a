// Whose line a stack is, what removing a call would save, and the places of a program's own scopes.

#include "layer/support/layer_rig.hpp"
#include "layer/watch/saving_estimate.hpp"
#include "places/place_text.hpp"

using namespace capgraph::detail;
using namespace std::chrono_literals;

namespace {

/// A loop whose times are made up.
class MadeUpLoop {
 public:
  void call(CallSite::Index index, const CallFacts& facts, Record::Duration spent) {
    estimate_.add_call(
        {sites.at(index), index, facts, now_, now_ + spent, facts.kind == CallKind::wait});
    now_ += spent;
  }
  void compute(Record::Duration time) { now_ += time; }
  void launch(Record::Duration until_sent, bool on_other_stream = false) {
    estimate_.add_launch([&] { return now_; });
    estimate_.add_send(now_ += until_sent, on_other_stream);
  }

  std::array<CallSite, 3> sites{};

 private:
  SavingEstimate estimate_;
  Record::Duration now_ = 1s;
};

constexpr CallFacts a_wait{CallKind::wait, true};
constexpr CallFacts a_read{CallKind::copy, true, Direction::to_host, 4};

}  // namespace

TEST_CASE(
    "removing a wait saves the host's time in it, or the GPU's idle time, whichever is less") {
  const auto [blocked, host_work, saving] =
      GENERATE(std::tuple{3us, 0us, 3us}, std::tuple{1000us, 0us, 7us},
               std::tuple{1000us, 300us, 307us}, std::tuple{100us, 300us, 100us});
  MadeUpLoop loop;
  loop.call(0, a_wait, blocked);
  loop.compute(host_work);
  loop.launch(2us);
  loop.call(1, a_wait, 1us);
  CHECK(Record::Duration(loop.sites[0].saving_ns) == saving);
  CHECK(Record::Duration(loop.sites[0].skippable_ns) == saving);
  CHECK(loop.sites[1].followed == 0);
}

TEST_CASE("a read follows a wait only if it would wait in its place") {
  const auto gap = GENERATE(1us, 500us);
  MadeUpLoop loop;
  loop.call(1, a_wait, 100us);
  loop.compute(gap);
  loop.call(0, a_read, 6us);
  loop.launch(2us);
  loop.call(2, a_wait, 1us);
  CHECK(loop.sites[0].followed == (gap == 1us ? 1 : 0));
  CHECK(loop.sites[0].leader == (gap == 1us ? 1 : 0));
  CHECK(loop.sites[0].saving_ns == 6000);
  CHECK(loop.sites[1].skippable_ns == 0);
}

TEST_CASE("an async read goes with its wait, unless a launch comes between") {
  const bool launches = GENERATE(false, true);
  MadeUpLoop loop;
  loop.call(0, {CallKind::copy, false, Direction::to_host, 4}, 3us);
  if (launches) loop.launch(2us);
  loop.call(1, a_wait, 8us);
  CHECK(loop.sites[0].followed == (launches ? 0 : 1));
  CHECK(loop.sites[0].leader == (launches ? 0 : 1));
}

TEST_CASE("a wait before another stream's work isn't one to skip, and a full queue is no saving") {
  MadeUpLoop loop;
  loop.call(0, a_wait, 100us);
  loop.launch(2us, true);
  loop.call(1, {CallKind::event_record}, 5ms);
  loop.call(2, a_wait, 1us);
  CHECK(loop.sites[0].skippable_ns == 0);
  CHECK(loop.sites[1].saving_ns < 10'000);
}

TEST_CASE("a function's name loses its result, its parameters and its template's") {
  for (const auto& [whole, name] :
       {std::pair{"float thrust::THRUST_300001_SM_900_NS::reduce<float*>(float*, float*)",
                  "thrust::reduce"},
        {"(anonymous namespace)::solve(int)::{lambda(int)#1}::operator()(int) const", "solve"},
        {"std::vector<int, std::allocator<int> > Grid<3>::cells() const", "Grid::cells"},
        {"Step::operator()(float) const", "Step::operator()"},
        {"decltype ({parm#1}()) run<F>(F)", "run"},
        {"main", "main"},
        {"broken<(", "broken"}}) {
    CHECK(short_name(whole) == name);
  }
}

TEST_CASE("the user's frame is found behind static libraries, launch stubs and interpreters") {
  const auto origin = [](const std::vector<StackFrame>& stack) {
    const Origin found = find_origin(stack);
    return to_text(found) + "|" + found.called + "|" + found.through +
           (found.lacks_lines ? "|-g" : "");
  };
  const StackFrame runtime{"/app", {"libcudart_static_12ab", "", 0}};
  const StackFrame copy{"/app", {"cudaMemcpy", "", 0}};
  const StackFrame own{"/app", {"main", "/home/thrust/cub/a.cu", 7}};
  CHECK(origin({runtime,
                copy,
                {"/app", {"dot_kernel(int)", "", 0}},
                {"/app", {"cublasDdot_v2", "", 0}},
                own}) == "a.cu:7 in main|cublasDdot|cuBLAS");
  CHECK(origin({runtime, copy, {"/app", {"cudaSolve", "/a.cu", 3}}, own}) ==
        "a.cu:3 in cudaSolve|cudaMemcpy|the CUDA runtime");
  CHECK(origin({runtime, copy, {"/libsolver.so", {"solve(int)", "", 0}}, own}) ==
        "a.cu:7 in main|solve|libsolver.so");
  CHECK(origin({runtime, copy, {"/app", {"solve(int)", "", 0}}, own}) ==
        "solve (app)|cudaMemcpy|the CUDA runtime|-g");
  CHECK(origin({runtime,
                {"/app", {"__device_stub__Z4stepPf(float*)", "/tmp/a.stub.c", 1}},
                {"/app", {"step(float*)", "/a.cu", 2}},
                own}) == "a.cu:7 in main||the CUDA runtime");
  CHECK(origin({{"/libcudart.so.13", {}},
                {"/libtorch_cpu.so", {"at::_ops::item::call(int)", "", 0}},
                {"/libtorch_python.so", {}},
                {"/bin/python3.12", {"eval", "/ceval.c", 9}},
                own}) == "at::_ops::item::call (libtorch_cpu.so)||PyTorch");
  CHECK(origin({runtime,
                {"/app", {"cudaMemcpyToSymbol", "", 0}},
                {"/app", {"main", "/cuda/include/cuda_runtime.h", 9}},
                own}) == "a.cu:7 in main|cudaMemcpyToSymbol|the CUDA runtime");
  CHECK(origin({}) == "other places||");
}

LAYER_TEST("report() and CAPGRAPH_REPORT give the places in regions and scopes") {
  const std::string output = test::pass_in_child("places in scopes", "CAPGRAPH_REPORT=1").output;
  CHECK_CONTAINS(output, "cudaMemcpy (4 B, device to host)");
  CHECK(test::pass_in_child("places in scopes").output.find("cost most") == std::string::npos);
}

TEST_CASE_METHOD(test::LayerRig, "places in scopes", "[.]") {
  unsigned value = 0;
  std::array<std::string, 3> lines;
  const auto place = [](int line) { return "places_test.cpp:" + std::to_string(line) + " "; };
  for (int pass = 0; pass < 20; ++pass) {
    CAPTURED(nullptr) {
      test::launch_chain(nullptr, cell, 3);
      lines[0] = place((cudaMemcpy(&value, cell, 4, cudaMemcpyDeviceToHost), __LINE__));
    };
    lines[1] = place((cudaStreamSynchronize(nullptr), __LINE__));
    const capgraph::Deferred scope;
    test::launch_chain(nullptr, cell, 3);
    lines[2] = place((cudaDeviceSynchronize(), __LINE__));
  }
  const std::string report = capgraph::report();
  CHECK_CONTAINS(report, lines[0]);
  CHECK(report.find(lines[1]) == std::string::npos);
  CHECK_CONTAINS(report, lines[2]);
}
