#include <capgraph/detail/adapter.hpp>

#include "adapter/adapter_run.hpp"
#include "analysis/graph_analysis.hpp"
#include "capture/open_capture.hpp"
#include "cuda/driver.hpp"
#include "cuda/error_watch.hpp"
#include "cuda/kernels.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

bool has_unbroken_capture(cudaStream_t stream, Place place) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return query_capture(stream, status, place) == CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

AdapterRegion::AdapterRegion(const Options& options, Place place) {
  validate(options, place);
  state_ = std::make_unique<AdapterState>(options, place);
}

AdapterRegion::~AdapterRegion() = default;

void AdapterRegion::run(AdapterCall& call) { AdapterRun(*state_, call).run(); }
void AdapterRegion::prepare(AdapterCall& call) { AdapterRun(*state_, call).prepare(); }
void AdapterRegion::set_frozen(bool frozen) { state_->region.frozen = frozen; }
bool AdapterRegion::invalidate(std::string_view key) { return state_->keys.erase(key); }
void AdapterRegion::reset() { state_->region.reset(); }
Stats AdapterRegion::stats() const { return state_->region.stats(); }

void copy_changed_bytes(cudaStream_t stream, void* to, const void* now, const void* before,
                        std::size_t bytes) {
  constexpr unsigned threads = 256;
  const auto blocks =
      static_cast<unsigned>(std::min<std::size_t>(1 + (bytes / 16 / threads), 4096));
  ChangeArguments change{static_cast<unsigned char*>(to), static_cast<const unsigned char*>(now),
                         static_cast<const unsigned char*>(before), bytes};
  void* argument = &change;
  check(cudaLaunchKernel(change_kernel(), blocks, threads, &argument, 0, stream),
        "cudaLaunchKernel", {});
}

bool pad_capture(cudaStream_t stream, Place place) {
  if (!has_unbroken_capture(stream, place)) return false;
  if (CapturePoint::of(stream, place).tail.nodes.empty()) append_empty_node(stream, place);
  return true;
}

bool has_kernel_priorities(cudaGraph_t graph) {
  const std::vector<CUgraphNode> nodes = analyze(graph, {}, {}).nodes;
  return std::any_of(nodes.begin(), nodes.end(), [](CUgraphNode node) {
    return type_of(node, {}) == CU_GRAPH_NODE_TYPE_KERNEL &&
           attribute_of(node, CU_LAUNCH_ATTRIBUTE_PRIORITY, {}).priority != 0;
  });
}

const void* last_captured_node(cudaStream_t stream) {
  if (!has_unbroken_capture(stream, {})) return nullptr;
  const CapturePoint point = CapturePoint::of(stream, {});
  return point.tail.nodes.empty() ? nullptr : point.tail.nodes.back();
}

void replace_capture(cudaStream_t stream, Place place) {
  const ExpectedErrors expected;
  const Driver& cuda = load_driver(place);
  CUgraph dropped = nullptr;
  if (cuda.end_capture(stream, &dropped) == CUDA_SUCCESS && dropped != nullptr) {
    cuda.graph_destroy(dropped);
  }
  cudaGetLastError();
  check(cuda.begin_capture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "cudaStreamBeginCapture",
        place);
  append_empty_node(stream, place);
}

}  // namespace capgraph::detail
