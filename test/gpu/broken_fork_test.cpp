// A stream can't join a capture that has broken, so its work runs at once.

#include "support/rig.hpp"

using capgraph::CapturedRegion;

CUDA_TEST("a fork whose recording breaks between its event and its wait is warned about") {
  if (!test::driver_names_calls()) SKIP("the driver is older than CUDA 12.9");
  const test::Stream side;
  const test::Event event;
  CapturedRegion(test::without_warm_up()).run(stream, [&] {
    test::check(cudaEventRecord(event, stream));
    cudaStreamSynchronize(stream);
    cudaStreamWaitEvent(side, event, 0);
  });
  CHECK_CONTAINS(log.text(), "an extra time");
}

CUDA_TEST("a fork in a broken conditional body is warned about, or its launches refused") {
  const test::Stream side;
  const test::Event event;
  const test::Cells never;
  const bool launches = !test::driver_names_calls() || GENERATE(true, false);
  CapturedRegion region(test::without_warm_up());
  region.run(stream, [&] {
    capgraph::if_then(stream, never.as_int(), [&](cudaStream_t on) {
      cudaStreamSynchronize(on);
      cudaEventRecord(event, on);
      cudaStreamWaitEvent(side, event, 0);
      if (!launches) return;
      if (test::intercepted()) test::mix(side, cell, 1);
      capgraph::launch(side, {1, 1}, test::mix_kernel, cell, 1);
    });
  });
  CHECK(cell.read() == 0);
  CHECK(region.stats().eager_runs == 1);
  if (!launches) CHECK_CONTAINS(log.text(), "an extra time");
}
