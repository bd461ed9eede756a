// Building a graph must not wait for a kernel that plain launches wouldn't wait for.

#include "layer/gpu/kernels.hpp"
#include "layer/support/layer_rig.hpp"

using test::launch_chain;

namespace {

/// Each pass has a stream of its own, and so needs new executables. The driver's pool would have to
/// grow several times.
void meet_across_new_graphs(unsigned passes, unsigned* cell) {
  const test::Stream consumer;
  const std::vector<test::Stream> producers(passes);
  const test::Cells flags(3);
  capgraph::CapturedRegion region;
  for (const test::Stream& producer : producers) {
    MUST(cudaMemsetAsync(flags, 0, 2 * sizeof(unsigned), consumer));
    MUST(cudaStreamSynchronize(consumer));
    region.run(producer, [&] {
      launch_chain(producer, cell, 2);
      capgraph::launch(consumer, {1, 1}, test::meet_kernel, flags + 0, flags + 1, flags + 2);
      launch_chain(producer, cell, 40);
      capgraph::launch(producer, {1, 1}, test::meet_kernel, flags + 1, flags + 0, flags + 2);
    });
    MUST(cudaStreamSynchronize(consumer));
    MUST(cudaStreamSynchronize(producer));
  }
  CHECK(flags.read(2) == 2 * passes);
  CHECK(region.stats().instantiations >= passes / 2);
}

}  // namespace

LAYER_TEST("with a consumer that waits for its producer", "[.]") {
  meet_across_new_graphs(120, cell);
}

LAYER_TEST("a consumer isn't kept from its producer by the graphs between them", "[no-sanitizer]") {
  // In a new process, whose pool hasn't grown yet.
  test::pass_in_child("with a consumer that waits for its producer");
}
