#include "baselines.hpp"

namespace bench {
namespace {

using example::check;

template <class Action>
cudaGraph_t record(cudaStream_t stream, const Action& action) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  action();
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

RawExec instantiate(cudaGraph_t graph) {
  cudaGraphExec_t exec = nullptr;
  check(cudaGraphInstantiate(&exec, graph, 0));
  return {exec, cudaGraphExecDestroy};
}

}  // namespace

RawExec record_and_instantiate(cudaStream_t stream, const std::function<void()>& body) {
  cudaGraph_t graph = record(stream, body);
  RawExec exec = instantiate(graph);
  check(cudaGraphDestroy(graph));
  return exec;
}

Way bare_launch(cudaStream_t stream, const Body& body) {
  const RawExec exec = record_and_instantiate(stream, [&] { body(0); });
  return {"bare launch", [=](unsigned) { check(cudaGraphLaunch(exec.get(), stream)); }, true};
}

Way record_and_update(cudaStream_t stream, const Body& body) {
  return {"hand-written", [=, exec = RawExec()](unsigned iteration) mutable {
            cudaGraph_t graph = record(stream, [&] { body(iteration); });
            cudaGraphExecUpdateResultInfo info{};
            if (!exec || cudaGraphExecUpdate(exec.get(), graph, &info) != cudaSuccess) {
              cudaGetLastError();
              exec = instantiate(graph);
            }
            check(cudaGraphLaunch(exec.get(), stream));
            check(cudaGraphDestroy(graph));
          }};
}

}  // namespace bench
