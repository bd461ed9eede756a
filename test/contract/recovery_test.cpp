#include "support/rig.hpp"

#include <stdexcept>

using capgraph::CapturedRegion;
using capgraph::Options;
using capgraph::Stats;
using test::check;
using test::folded;
using test::mix;

CUDA_TEST("a body that can never be recorded runs eagerly, backs off, and warns once") {
  const bool checks = GENERATE(false, true);
  const Stats stats = compare(300, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call);
    const cudaError_t status = cudaStreamSynchronize(stream);
    if (checks) check(status);
    mix(stream, cells, 1);
  });
  CHECK(stats.eager_runs == 300);
  CHECK(stats.failed_captures == 10);
  REQUIRE(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "rig.cpp:");
  CHECK_CONTAINS(log.text(), "running eagerly: " + stats.last_reason);
  if (test::driver_names_calls()) CHECK_CONTAINS(stats.last_reason, "cuStreamSynchronize");
}

CUDA_TEST("a body that allocates on first use runs outside capture once, and is told so") {
  void* buffer = nullptr;
  CapturedRegion region(test::without_warm_up());
  for (unsigned i = 0; i < 4; ++i) {
    region.run(stream, [&] {
      mix(stream, cell, i);
      if (buffer == nullptr) check(cudaMalloc(&buffer, 64));
    });
  }
  CHECK(cell.read() == folded({0, 1, 2, 3}));
  CHECK(region.stats().failed_captures == 1);
  CHECK(region.stats().launches == 3);
  if (test::driver_names_calls()) {
    CHECK_CONTAINS(region.stats().last_reason, "cuMemAlloc (cudaMalloc)");
  }
  CHECK(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "host code ran twice");
  check(cudaFree(buffer));
}

CUDA_TEST("a region comes back within its cap once the cause is gone") {
  Options options;
  options.max_backoff = 16;
  const Stats stats = compare(
      400,
      [&](unsigned* cells, unsigned call) {
        mix(stream, cells, call);
        if (call < 300) cudaStreamSynchronize(stream);
      },
      options);
  CHECK(stats.launches >= 100 - 16);
}

CUDA_TEST("a key that can't be recorded doesn't slow the others") {
  const Stats stats = compare_keyed(
      60, [](unsigned call) { return call % 3; },
      [&](unsigned* cells, unsigned size) {
        mix(stream, cells, size);
        if (size == 2) check(cudaStreamSynchronize(stream));
      });
  CHECK(stats.replays == 36);
  CHECK(stats.failed_captures == 5);
}

CUDA_TEST("max_retries bounds failures in a row, and then the work is left undone") {
  Options options = test::without_warm_up();
  options.max_retries = GENERATE(0, 1);
  CapturedRegion region(options);
  int runs = 0;
  const auto run = [&](bool fails) {
    region.run(stream, [&] {
      ++runs;
      mix(stream, cell, 1);
      if (fails) cudaStreamSynchronize(stream);
    });
  };
  if (options.max_retries == 1) {
    run(true);
    run(false);
    run(true);
  }
  const unsigned before = cell.read();
  runs = 0;
  CHECK_ERROR(run(true), "max_retries");
  CHECK(runs == 1);
  CHECK(cell.read() == before);
}

CUDA_TEST("a call that fails without invalidating the capture loses no work") {
  const bool checks = GENERATE(false, true);
  const Stats stats = compare(6, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call);
    const auto kind =
        capgraph::is_capturing(stream) ? static_cast<cudaMemcpyKind>(7) : cudaMemcpyDefault;
    const cudaError_t status = cudaMemcpyAsync(cells + 1 + call, cells, 4, kind, stream);
    if (checks) check(status);
  });
  CHECK(stats.launches == 0);
  CHECK(stats.failed_captures > 0);
}

CUDA_TEST("a launch that CUDA rejects shows where it would eagerly") {
  CapturedRegion region;
  for (const unsigned threads : {1U, 1U, 4096U, 1U}) {
    region.run(stream, [&] {
      mix(stream, cell, 1);
      mix(stream, cell, 2, 1, threads);
      mix(stream, cell, 3);
    });
    CHECK((cudaGetLastError() != cudaSuccess) == (threads > 1));
  }
  CHECK(cell.read() == folded({1, 2, 3, 1, 2, 3, 1, 3, 1, 2, 3}));
  CHECK(region.stats().launches == 2);
}

CUDA_TEST("copies of pageable memory keep their eager meaning") {
  const Stats stats = compare(6, [&](unsigned* cells, unsigned call) {
    for (unsigned value = call; value < call + 2; ++value) {
      check(cudaMemcpyAsync(cells + 1, &value, 4, cudaMemcpyHostToDevice, stream));
      test::absorb(stream, cells, cells + 1);
    }
    unsigned seen = 0;
    capgraph::memcpy_async(stream, &seen, cells, 4);
    mix(stream, cells + 2, seen);
  });
  CHECK(stats.launches == 0);
  CHECK_CONTAINS(stats.last_reason, "pageable");
}

CUDA_TEST("trust_host_memory lets such copies be recorded") {
  Options options;
  options.trust_host_memory = true;
  const std::vector<unsigned> values = {3, 1, 4, 1, 5};
  const Stats stats = compare(
      5,
      [&](unsigned* cells, unsigned call) {
        check(cudaMemcpyAsync(cells + call, &values[call], 4, cudaMemcpyHostToDevice, stream));
      },
      options);
  CHECK(stats.launches == 4);
}

CUDA_TEST("a body that throws halfway has done what came before, and nothing is cached") {
  CapturedRegion region(test::without_warm_up());
  int runs = 0;
  const auto body = [&] {
    capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, 1);
    if (++runs == 1) throw std::logic_error("halfway");
    mix(stream, cell, 2);
  };
  const bool keyed = GENERATE(false, true);
  const auto run = [&] {
    keyed ? region.run(stream, capgraph::key(), body) : region.run(stream, body);
  };
  CHECK_THROWS_AS(run(), std::logic_error);
  CHECK(runs == 1);
  CHECK(region.stats().cached_graphs == 0);
  run();
  CHECK(cell.read() == folded({1, 1, 2}));
  CHECK(region.stats().launches == 2);
}

CUDA_TEST("a fork is recorded if it is joined, and runs eagerly if not") {
  const test::Stream side;
  const test::Event event;
  const bool joins = GENERATE(true, false);
  const Stats stats = compare(6, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call);
    test::order(stream, side, event);
    mix(side, cells + 1, call);
    if (!joins) return;
    test::order(side, stream, event);
    test::absorb(stream, cells, cells + 1);
  });
  CHECK(stats.launches == (joins ? 5 : 0));
  if (!joins) CHECK_CONTAINS(stats.last_reason, "unjoined");
}

CUDA_TEST("a fork after a broken recording doesn't run twice where the library sees its launches") {
  const test::Stream side;
  const test::Event event;
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    cudaStreamSynchronize(stream);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(side, event, 0);
    if (test::intercepted()) mix(side, cells, 7);
    capgraph::launch(side, {1, 1}, test::mix_kernel, cells, call);
    test::order(side, stream, event);
  });
  CHECK(stats.eager_runs == 4);
}

CUDA_TEST("a fork that goes on unchecked after a broken recording is warned about at once") {
  if (!test::driver_names_calls()) SKIP("the driver is older than CUDA 12.9");
  const test::Event event;
  CapturedRegion(test::without_warm_up()).run(stream, [&] {
    cudaStreamSynchronize(stream);
    cudaEventRecord(event, stream);
  });
  CHECK_CONTAINS(log.text(), "an extra time");
}

CUDA_TEST("a body that captures or prepares by itself runs eagerly") {
  const bool prepares = GENERATE(false, true);
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    const auto work = [&] { mix(stream, cells, call); };
    mix(stream, cells, 9);
    if (!prepares) return capgraph::capture(stream, work).instantiate().launch(stream);
    CapturedRegion inner;
    inner.prepare(stream, capgraph::key(), work);
    inner.run(stream, capgraph::key(), work);
  });
  CHECK(stats.eager_runs == 4);
}

CUDA_TEST("a body that ends the region's capture isn't run again") {
  int runs = 0;
  const auto body = [&] {
    ++runs;
    cudaGraph_t raw = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    mix(stream, cell, 1);
    cudaStreamEndCapture(stream, &raw);
    capgraph::Graph::adopt(raw).instantiate().launch(stream);
  };
  CHECK_ERROR(CapturedRegion(test::without_warm_up()).run(stream, body),
              "ended the capture itself");
  CHECK(runs == 1);
}

CUDA_TEST("a wait for an outside event runs eagerly") {
  const test::Stream producer;
  const test::Event ready;
  CapturedRegion region;
  for (unsigned i = 0; i < 4; ++i) {
    mix(producer, cell, i);
    check(cudaEventRecord(ready, producer));
    region.run(stream, [&] {
      check(cudaStreamWaitEvent(stream, ready, 0));
      mix(stream, cell, 9);
    });
    check(cudaStreamSynchronize(stream));
  }
  CHECK(cell.read() == folded({0, 9, 1, 9, 2, 9, 3, 9}));
  CHECK(region.stats().eager_runs == 4);
}

CUDA_TEST("the user's pending error survives a region, which runs eagerly unless it has a hit") {
  CapturedRegion region(test::without_warm_up());
  const auto body = [&] { mix(stream, cell, 1); };
  region.run(stream, capgraph::key(), body);
  cudaSetDevice(-1);
  region.run(stream, capgraph::key(), body);
  region.run(stream, body);
  CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
  CHECK(cell.read() == folded({1, 1, 1}));
  CHECK(region.stats().replays == 1);
  CHECK(region.stats().eager_runs == 1);
  CHECK_CONTAINS(region.stats().last_reason, "pending");
}
