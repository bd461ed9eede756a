#include "support/driver_function.hpp"
#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <cuda.h>

#include <atomic>
#include <thread>

using capgraph::CapturedRegion;
using test::check;
using test::folded;
using test::mix;

TEST_CASE("child: no driver", "[.]") {
  const auto body = [] { FAIL("the body ran"); };
  CHECK_ERROR(capgraph::capture(cudaStreamPerThread, body), "no usable CUDA driver or GPU");
  CHECK_ERROR(CapturedRegion().run(cudaStreamPerThread, body), "no usable CUDA driver or GPU");
  CHECK_ERROR(capgraph::Graph::create(), "no usable CUDA driver or GPU");
  CHECK_ERROR(capgraph::DeviceValue<int>().get(), "no usable CUDA driver or GPU");
  CHECK_ERROR(capgraph::launch(nullptr, {1, 1}, test::mix_kernel, nullptr, 1),
              "no usable CUDA driver or GPU");
}

TEST_CASE("without a driver or a GPU, everything throws an error that says so", "[no-sanitizer]") {
  const test::ChildRun child = test::run_child("child: no driver", "CUDA_VISIBLE_DEVICES=-1");
  INFO(child.output);
  CHECK(child.status == 0);
}

TEST_CASE("child: device reset", "[.]") {
  CapturedRegion region;
  capgraph::Graph graph;
  capgraph::GraphExec exec;
  for (unsigned round = 1; round <= 3; ++round) {
    if (round > 1) {
      CHECK_ERROR(exec.launch(cudaStreamPerThread), "device was reset");
      CHECK_ERROR(graph.instantiate(), "device was reset");
      region.run(cudaStreamPerThread, [] {});
    }
    capgraph::DeviceValue<unsigned> value;
    {
      const test::Stream stream;
      const test::Cells cell;
      value.set(stream, 4);
      for (unsigned i = 0; i < 3; ++i) {
        region.run(stream, capgraph::key(), [&] { mix(stream, cell, 1); });
        region.run(stream, [&] { capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, i); });
        region.run(stream, capgraph::key(1), [&] {
          capgraph::upload(stream, value.get(), &round, 4);
          capgraph::parallel(
              stream, [](cudaStream_t) {},
              [&](cudaStream_t side) { test::absorb(side, cell, value.get()); });
        });
      }
      graph = capgraph::capture(stream, [&] { mix(stream, cell, 1); });
      exec = graph.instantiate();
      CHECK(cell.read() == folded({1, 0, round, 1, 1, round, 1, 2, round}));
    }
    CHECK(region.stats().replays == 2 * round);
    check(cudaDeviceReset());
  }
  region.reset();
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("child: exit with work in flight", "[.]") {
  static CapturedRegion region(test::without_warm_up());
  static capgraph::DeviceValue<unsigned> value;
  static const capgraph::GraphExec exec = capgraph::capture(cudaStreamPerThread, [] {
                                            mix(cudaStreamPerThread, value.get(), 1);
                                          }).instantiate();
  exec.launch(cudaStreamPerThread);
  region.run(cudaStreamPerThread, [](cudaStream_t stream) {
    capgraph::launch(stream, {1, 1}, test::spin_kernel, 50000);
    capgraph::keep_alive(stream, std::make_shared<int>());
  });
  CHECK(region.stats().launches == 1);
}

CUDA_TEST("regions and owners survive cudaDeviceReset, and the process's exit", "[no-sanitizer]") {
  const test::ChildRun child =
      test::run_child(GENERATE("child: device reset", "child: exit with work in flight"));
  INFO(child.output);
  CHECK(child.status == 0);
}

CUDA_TEST("a thread's first CUDA call may be the library's, and its graphs outlive it") {
  CapturedRegion region(test::without_warm_up());
  for (unsigned i = 0; i < 20; ++i) {
    std::thread([&] {
      cudaStream_t target = i % 2 == 0 ? cudaStreamPerThread : stream;
      const auto body = [&] { capgraph::launch(target, {1, 1}, test::mix_kernel, cell, 1); };
      i % 4 < 2 ? region.run(target, body) : body();
      cudaStreamSynchronize(target);
    }).join();
  }
  unsigned expected = 0;
  for (int i = 0; i < 20; ++i) expected = test::fold(expected, 1);
  CHECK(cell.read() == expected);
  CHECK(region.stats().launches == 10);
}

CUDA_TEST("a stalled stream doesn't hold up another at the same call site", "[no-sanitizer]") {
  const test::Stream other;
  CapturedRegion region(test::without_warm_up());
  const auto run = [&](cudaStream_t target, unsigned* at) {
    region.run(target, [&] { mix(target, at, 1); });
  };
  run(stream, cell);
  run(other, cell + 1);
  test::Gate gate(stream);
  run(stream, cell);
  run(other, cell + 1);
  check(cudaStreamSynchronize(other));
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  gate.open();
  CHECK(cell.read(0) == cell.read(1));
}

CUDA_TEST("a region doesn't disturb another thread's global-mode capture") {
  const test::Stream other;
  CapturedRegion region(test::without_warm_up());
  CHECK(capgraph::try_capture(
      other,
      [&] {
        std::thread([&] {
          for (const unsigned length : {1U, 2U, 3U}) {
            region.run(stream, [&] { chain(cell, length); });
          }
          region.reset();
        }).join();
      },
      capgraph::CaptureMode::global));
  CHECK(region.stats().instantiations == 3);
  CHECK(cell.read() == folded({1, 1, 2, 1, 2, 3}));
}

CUDA_TEST("work stays right while another thread keeps synchronising the device") {
  std::atomic<bool> done{false};
  std::thread waiter([&] {
    while (!done) {
      // Without the shim, the plain call would crash the driver.
      test::intercepted() ? check(cudaDeviceSynchronize()) : capgraph::device_synchronize();
      std::this_thread::sleep_for(std::chrono::microseconds(300));
    }
  });
  CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 3000; ++call) {
    region.run(stream, [&] {
      capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, call);
      if (call % 2 == 0) test::foreign_mix(stream, cell, 1);
    });
    expected = test::fold(expected, call);
    if (call % 2 == 0) expected = test::fold(expected, 1);
  }
  done = true;
  waiter.join();
  CHECK(cell.read() == expected);
  CHECK(region.stats().launches > 0);
  CHECK(region.stats().failed_captures == 0);
}

CUDA_TEST("kernels loaded at run time are checked, taped, and followed when they are reloaded") {
  const bool as_library = GENERATE(false, true);
  CapturedRegion region;
  for (int version = 0; version < 4; ++version) {
    CUmodule module = nullptr;
    CUlibrary library = nullptr;
    CUfunction function = nullptr;
    CUkernel kernel = nullptr;
    if (as_library) {
      DRIVER_FUNCTION(cuLibraryLoadData)(&library, test::store_ptx(version), nullptr, nullptr, 0,
                                         nullptr, nullptr, 0);
      DRIVER_FUNCTION(cuLibraryGetKernel)(&kernel, library, "store");
    } else {
      DRIVER_FUNCTION(cuModuleLoadData)(&module, test::store_ptx(version));
      DRIVER_FUNCTION(cuModuleGetFunction)(&function, module, "store");
    }
    const auto launch = [&](auto... arguments) {
      as_library ? capgraph::launch(stream, {1, 1}, kernel, arguments...)
                 : capgraph::launch(stream, {1, 1}, function, arguments...);
    };
    CHECK_ERROR(launch(cell.get()), "takes 2 arguments, and was given 1");
    CHECK_ERROR(launch(cell.get(), 1.0), "argument 1 of kernel store has 4 bytes, and was given 8");
    region.run(stream, [&] { launch(cell.get(), 10U); });
    CHECK(cell.read() == 10 + static_cast<unsigned>(version));

    capgraph::Graph graph = capgraph::Graph::create();
    graph.add(as_library ? capgraph::KernelParams({1, 1}, kernel, cell.get(), 20U)
                         : capgraph::KernelParams({1, 1}, function, cell.get(), 20U));
    graph.instantiate().launch(stream);
    CHECK(cell.read() == 20 + static_cast<unsigned>(version));
    graph = {};
    as_library ? DRIVER_FUNCTION(cuLibraryUnload)(library)
               : DRIVER_FUNCTION(cuModuleUnload)(module);
  }
  CHECK(region.stats().taped_runs == 3);
}

CUDA_TEST("a user object that a body ties to its graph lives until the work is done") {
  static std::atomic<bool> released;
  released = false;
  mix(stream, cell, 0);
  CapturedRegion region(test::without_warm_up());
  test::Gate gate(stream);
  region.run(stream, [&] {
    cudaStreamCaptureStatus status{};
    cudaGraph_t graph = nullptr;
    cudaUserObject_t object = nullptr;
    mix(stream, cell, 1);
    check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph));
    check(cudaUserObjectCreate(
        &object, &released, [](void*) { released = true; }, 1, cudaUserObjectNoDestructorSync));
    check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK_FALSE(released);
  gate.open();
  CHECK(cell.read() == 1);
  region.reset();
  CHECK(test::eventually([] { return released.load(); }));
}
