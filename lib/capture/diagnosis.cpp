#include "capture/diagnosis.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "common/runtime_names.hpp"
#include "cuda/layer_link.hpp"

#include <array>
#include <string_view>

namespace capgraph::detail {
namespace {

struct Advice {
  std::string_view call;  ///< The start of the driver's name.
  std::string_view way_out;
};

constexpr std::string_view wait_later = "Wait after the body, not in it.";
constexpr std::string_view set_up_before = "Allocate before the loop.";

// The first match counts, so longer names come first.
constexpr std::array<Advice, 14> advice = {{
    {"cuMemFreeAsync", "Memory that was allocated outside the body must be freed outside it."},
    {"cuMemAllocAsync", set_up_before},
    {"cuMemAllocHost", set_up_before},
    {"cuMemHostAlloc", set_up_before},
    {"cuMemAllocManaged", set_up_before},
    {"cuMemAlloc", "Allocate before the loop, or use cudaMallocAsync."},
    {"cuMemFreeHost", "Free after the loop."},
    {"cuMemFree", "Free after the loop, or use cudaMallocAsync and cudaFreeAsync."},
    {"cuStreamSynchronize",
     "Wait after the body, and have libraries leave their results on the device."},
    {"cuCtxSynchronize", wait_later},
    {"cuEventSynchronize", wait_later},
    {"cuEventQuery", wait_later},
    {"cuStreamQuery", wait_later},
    {"cuStreamWaitEvent", "Wait for an outside event before the body."},
}};

Advice advice_for(const FailedCall& call) {
  for (const Advice& entry : advice) {
    if (call.name.rfind(entry.call, 0) == 0) return entry;
  }
  return {{}, "Move that call out of the body, or correct it."};
}

std::string both_names(const FailedCall& call) {
  const std::string_view known = advice_for(call).call;
  return known.empty() ? call.name : text("{} ({})", call.name, runtime_name(known));
}

std::string explain(const FailedCall& call) {
  if (call.code == cudaErrorStreamCaptureImplicit) {
    return text(
        "the body called {} on the legacy stream, which can't be recorded. Give that work "
        "the body's stream, with cublasSetStream or its like if a library handle does it; or "
        "compile with --default-stream per-thread.",
        call.name);
  }
  if (call.code >= cudaErrorStreamCaptureUnsupported &&
      call.code <= cudaErrorStreamCaptureWrongThread) {
    return text("the body called {}, which can't be recorded. {}", both_names(call),
                advice_for(call).way_out);
  }
  return text("the body's call of {} failed with {} while recording{}{}. {}", both_names(call),
              cudaGetErrorName(call.code), call.detail.empty() ? "" : ": ", call.detail,
              advice_for(call).way_out);
}

}  // namespace

void warn_if_exiting_in_body() {
  const ErrorWatch* watch = ErrorWatch::of_this_thread();
  if (watch == nullptr) return;
  while (!watch->first() && watch->outer() != nullptr) watch = watch->outer();
  const char* const unless =
      layer() == nullptr ? " With capgraph::layer, a region needs no recording." : "";
  log(LogLevel::warn, watch->place(),
      watch->first()
          ? text("the process is exiting in a body that is being recorded, after {}{}",
                 explain(*watch->first()), unless)
          : text("the process is exiting in a body that is being recorded, so the GPU hasn't done "
                 "that body's work.{}",
                 unless));
}

std::optional<Failure> diagnose(cudaError_t ended, cudaError_t last_error,
                                const ErrorWatch& watch) {
  if (ended == cudaErrorIllegalState) {
    return Failure{ended,
                   "the body ended the capture itself, so some of its work may have run. Check "
                   "what its cudaStreamBeginCapture returns, or use capgraph::capture.",
                   true};
  }
  if (const std::optional<FailedCall>& call = watch.first()) {
    return Failure{ended != cudaSuccess ? ended : call->code, explain(*call)};
  }
  if (ended == cudaErrorStreamCaptureUnjoined) {
    return Failure{ended,
                   "the body left a forked stream unjoined. Make the body's stream wait for "
                   "it, or use capgraph::parallel."};
  }
  if (ended == cudaErrorStreamCaptureInvalidated) {
    if (const std::optional<FailedCall> call = watch.elsewhere()) {
      return Failure{ended, text("another thread called {}, which invalidated the capture. Have it "
                                 "use its own stream, and wait for that or for an event that is "
                                 "recorded after the region.",
                                 both_names(*call))};
    }
    return Failure{ended,
                   "the capture was invalidated by a call that can't be recorded, such as "
                   "an allocation or a synchronisation. Move it out of the body."};
  }
  if (ended != cudaSuccess) {
    return Failure{ended, text("cudaStreamEndCapture failed with {}.", to_text(ended))};
  }
  if (last_error != cudaSuccess) {
    return Failure{last_error, text("a CUDA call in the body failed with {} while recording. Move "
                                    "that call out of the body, or correct it.",
                                    to_text(last_error))};
  }
  return std::nullopt;
}

}  // namespace capgraph::detail
