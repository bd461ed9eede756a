#include "ops/taping.hpp"

#include "capture/open_capture.hpp"
#include "cuda/kernel_ref.hpp"
#include "cuda/memory.hpp"

#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<bool> shim_linked{false};

bool agrees(cudaMemcpyKind kind, MemoryKind to, MemoryKind from) {
  if (kind == cudaMemcpyDefault) return true;
  if (to != MemoryKind::device) return kind == cudaMemcpyDeviceToHost;
  return kind == (from == MemoryKind::device ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice);
}

}  // namespace

Tape* tape_for(CUstream stream) noexcept {
  OpenCapture* const capture = OpenCapture::of_region();
  if (capture == nullptr || capture->tape == nullptr) return nullptr;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode* tail = nullptr;
  const CUgraphEdgeData* data = nullptr;
  std::size_t count = 0;
  if (stream != capture->stream() ||
      driver().capture_info(stream, &status, nullptr, nullptr, &tail, &data, &count) !=
          CUDA_SUCCESS ||
      status != CU_STREAM_CAPTURE_STATUS_ACTIVE || count != 0) {
    capture->tape = nullptr;
  }
  return capture->tape;
}

void note_shim() noexcept { shim_linked = true; }
bool shim_is_linked() noexcept { return shim_linked; }

void close_tape() noexcept {
  if (OpenCapture* const capture = OpenCapture::of_region()) capture->tape = nullptr;
}

void keep_recorded_graph() noexcept {
  if (OpenCapture* const capture = OpenCapture::of_region()) capture->graph_is_needed = true;
}

bool tape_copy(CUstream stream, void* to, const void* from, std::size_t bytes,
               cudaMemcpyKind kind) {
  Tape* const tape = tape_for(stream);
  if (tape == nullptr || bytes == 0) return false;
  const Memory target = memory_at(to_address(to));
  const Memory source = memory_at(to_address(from));
  if (touches_host_at_once(target.kind, source.kind) || !agrees(kind, target.kind, source.kind)) {
    return false;
  }
  // A tape calls both operands "unified".
  if ((target.managed || source.managed) && !all_devices_share_managed_memory()) return false;
  tape->add_transfer(Tape::Kind::copy, {to_address(to), to_address(from), bytes, target.allocation,
                                        source.allocation});
  return true;
}

bool tape_memset(CUstream stream, void* to, int value, std::size_t bytes) {
  Tape* const tape = tape_for(stream);
  if (tape == nullptr || bytes == 0) return false;
  const Memory target = memory_at(to_address(to));
  if (target.kind != MemoryKind::device) return false;
  tape->add_transfer(Tape::Kind::memset, {to_address(to), static_cast<unsigned char>(value), bytes,
                                          target.allocation, 0});
  return true;
}

OwnedGraph prepend(Tape& tape, OwnedGraph graph, CUstream stream, Place place) {
  const std::vector<CUgraphNode> roots = roots_of(graph.get(), place);
  const Context context = graph.context();
  const ContextScope scope(context);
  OpenCapture capture(stream, context, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CaptureRole::internal,
                      place, std::move(graph));
  for (const Tape::Step& step : tape.steps()) {
    check(tape.issue(step, stream, {driver(), function_of, place}), "recording a taped launch",
          place);
  }
  const Links last = CapturePoint::of(stream, place).tail;
  OwnedGraph whole;
  check(capture.end(whole), "cudaStreamEndCapture", place);
  for (CUgraphNode from : last.nodes) {
    for (CUgraphNode root : roots) add_edge(whole.get(), from, root, place);
  }
  return whole;
}

}  // namespace capgraph::detail
