#include <capgraph/capgraph.hpp>

namespace {

__global__ void increment(unsigned* counter) { ++*counter; }

}  // namespace

/// Adds one to the counter. Returns whether that was recorded, or -1 if capgraph threw.
extern "C" int step(cudaStream_t stream, unsigned* counter, bool with_callback) {
  bool recorded = false;
  try {
    CAPTURED(stream) {
      recorded = capgraph::is_capturing(stream);
      increment<<<1, 1, 0, stream>>>(counter);
      if (with_callback) capgraph::on_host(stream, [] {});
    };
  } catch (const capgraph::Error&) {
    return -1;
  }
  return recorded ? 1 : 0;
}
