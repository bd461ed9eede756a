#include "ops/recorder.hpp"

#include "capture/open_capture.hpp"
#include "cuda/memory.hpp"

namespace capgraph::detail {
namespace {

// Regions inside a recording only run their bodies, so recorders never nest.
thread_local Recorder* current = nullptr;

bool agrees(cudaMemcpyKind kind, MemoryKind to, MemoryKind from) {
  if (kind == cudaMemcpyDefault) return true;
  if (to != MemoryKind::device) return kind == cudaMemcpyDeviceToHost;
  return kind == (from == MemoryKind::device ? cudaMemcpyDeviceToDevice : cudaMemcpyHostToDevice);
}

}  // namespace

Recorder::Recorder(CUstream stream, Tape* tape) noexcept : stream_(stream), tape_(tape) {
  current = this;
}

Recorder::~Recorder() { current = nullptr; }

void Recorder::close() noexcept {
  if (current != nullptr) current->tape_ = nullptr;
}

bool Recorder::records_into(CUgraph graph) noexcept {
  const OpenCapture* const capture = OpenCapture::of(graph);
  return current != nullptr && capture != nullptr && capture->outer() == nullptr;
}

bool Recorder::refuses(CUstream stream) noexcept {
  return current != nullptr && OpenCapture::broken_besides(stream);
}

void Recorder::keep_graph() noexcept {
  if (current != nullptr) current->keeps_graph_ = true;
}

Tape* Recorder::tape_for(CUstream stream) noexcept {
  const Recorder* const recorder = current;
  if (recorder == nullptr || recorder->tape_ == nullptr) return nullptr;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUgraphNode* tail = nullptr;
  const CUgraphEdgeData* data = nullptr;
  std::size_t count = 0;
  if (stream == recorder->stream_ &&
      recorder->capture_info_(stream, &status, nullptr, nullptr, &tail, &data, &count) ==
          CUDA_SUCCESS &&
      status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 0) {
    return recorder->tape_;
  }
  close();
  return nullptr;
}

bool tape_copy(CUstream stream, void* to, const void* from, std::size_t bytes,
               cudaMemcpyKind kind) {
  Tape* const tape = Recorder::tape_for(stream);
  if (tape == nullptr || bytes == 0) return false;
  const Memory target = Memory::at(to_address(to));
  const Memory source = Memory::at(to_address(from));
  if (touches_host_at_once(target.kind, source.kind) || !agrees(kind, target.kind, source.kind)) {
    return false;
  }
  tape->add_transfer(Tape::Kind::copy, {to_address(to), to_address(from), bytes, target.allocation,
                                        source.allocation});
  return true;
}

bool tape_memset(CUstream stream, void* to, int value, std::size_t bytes) {
  Tape* const tape = Recorder::tape_for(stream);
  if (tape == nullptr || bytes == 0) return false;
  const Memory target = Memory::at(to_address(to));
  if (target.kind != MemoryKind::device) return false;
  tape->add_transfer(Tape::Kind::memset, {to_address(to), static_cast<unsigned char>(value), bytes,
                                          target.allocation, 0});
  return true;
}

}  // namespace capgraph::detail
