#include "region/report/advice.hpp"

#include "cuda/layer_link.hpp"
#include "ops/taping.hpp"

namespace capgraph::detail {

std::string advice_on_running_twice(const Options& options) {
  std::string advice = "Until then, keep counters, buffer swaps and random draws out of the body";
  if (layer() == nullptr) {
    advice += ", or link capgraph::layer, which avoids this by not recording such bodies";
  } else if (!options.defer) {
    advice += ", or turn Options::defer on, so that the layer avoids this";
  }
  if (!options.retry_recording) return advice + ". The region won't record again.";
  return advice + ". It can recur with each retry, unless Options::retry_recording is false.";
}

const char* advice_on_slow_recording(const Options& options) {
  if (layer() == nullptr) {
    return "Link capgraph::layer, which needs no recording, or give the region a key.";
  }
  return options.defer ? "Give the region a key."
                       : "Give the region a key, or turn Options::defer on.";
}

const char* why_not_the_legacy_stream(bool keyed) {
  if (layer() == nullptr && !keyed) {
    return "the legacy default stream can't be captured. Link capgraph::layer, which needs no "
           "capture; or compile with --default-stream per-thread, create a stream, or give "
           "CapturedRegion::run a body that takes its stream as an argument.";
  }
  return "the legacy default stream can't be captured. Compile with --default-stream per-thread, "
         "create a stream, or give CapturedRegion::run a body that takes its stream as an "
         "argument.";
}

const char* why_the_tape_is_empty() {
  if (shim_is_linked()) {
    return "the body doesn't start with a launch that the tape sees. The linked wrappers see none "
           "inside a shared library, and none with an attribute that it doesn't know.";
  }
  if (layer() != nullptr) {
    return "the body doesn't start with a launch that the tape sees. Use capgraph::launch.";
  }
  return "the body doesn't start with a launch that the tape sees. Link capgraph::layer, which "
         "sees every launch, or capgraph::intercept; or use capgraph::launch.";
}

}  // namespace capgraph::detail
