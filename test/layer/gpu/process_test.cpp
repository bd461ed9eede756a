// What a whole process may do: spin, exit, fork, reset the device, and run under NVIDIA's tools.

#include "layer/gpu/kernels.hpp"
#include "layer/support/layer_rig.hpp"
#include "support/driver_function.hpp"
#include "support/gpu_kernels.hpp"

#include <cuda.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

using test::after_chain;
using test::launch_chain;

namespace {

std::string own_tests(const std::string& names) {
  return std::filesystem::read_symlink("/proc/self/exe").string() + " " + names;
}

std::string links_driver() {
  if (!std::filesystem::exists(test::path_of("links_driver"))) {
    SKIP("the toolkit has no libcuda to link");
  }
  return test::path_of("links_driver") + " " + test::path_of("liblinks_driver_plugin.so");
}

/// Runs a command under one of the toolkit's programs.
std::string run_under(const std::string& tool, const std::string& options,
                      const std::string& command) {
  if (test::run_command("command -v " + tool).status != 0) SKIP(tool + " isn't on the PATH");
  const test::ChildRun run = test::run_command(tool + " " + options + " " + command);
  for (const char* refusal : {"Device not supported", "ERR_NVGPUCTRPERM", "LibraryNotLoaded"}) {
    if (run.output.find(refusal) != std::string::npos) SKIP(tool + " can't use this GPU");
  }
  INFO(run.output);
  CHECK(run.status == 0);
  return run.output;
}

}  // namespace

LAYER_TEST("a spinning body", "[.]") {
  volatile unsigned* const seen = test::pinned_cell();
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  for (unsigned call = 0; call < 300; ++call) {
    region.run(stream, [&] {
      launch_chain(stream, const_cast<unsigned*>(seen), 4, call);
      expected = after_chain(expected, 4, call);
      REQUIRE(test::eventually([&] { return *seen == expected; }));
    });
  }
  CHECK(region.stats().deferred_calls == 300);
  CHECK(region.stats().launches > 0);
}

LAYER_TEST("a body that spins on pinned memory sees its kernels run", "[no-sanitizer]") {
  test::pass_in_child("a spinning body", test::default_hold_limit);
}

LAYER_TEST("an exiting body", "[.]") {
  static volatile unsigned* const seen = test::pinned_cell();
  REQUIRE(std::atexit([] {
            const bool ran = test::eventually([] { return *seen == after_chain(0, 6); });
            std::printf("the kernels %s\n", ran ? "ran" : "were lost");
          }) == 0);
  CAPTURED(stream) {
    launch_chain(stream, const_cast<unsigned*>(seen), 6);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (*seen != after_chain(0, 6)) std::puts("some are held");
    std::exit(5);  // NOLINT(concurrency-mt-unsafe)
  };
}

LAYER_TEST("a body that exits has its kernels run, and keeps its status", "[no-sanitizer]") {
  const test::ChildRun run = test::run_child("an exiting body");
  CHECK(WEXITSTATUS(run.status) == 5);
  CHECK_CONTAINS(run.output, "some are held\nthe kernels ran");
}

LAYER_TEST("a body may fork, and the child's end sends nothing again", "[no-sanitizer]") {
  compare_deferred(4, [&](unsigned* cells, unsigned call) {
    launch_chain(stream, cells, 4, call);
    const pid_t child = fork();
    if (child == 0) {
      capgraph_defer_begin();
      capgraph_defer_end();
      _exit(7);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(WEXITSTATUS(status) == 7);
    launch_chain(stream, cells, 2);
  });
}

TEST_CASE("a body that resets the device", "[.]") {
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 6; ++call) {
    region.run(nullptr, [&] {
      unsigned* cell = nullptr;
      MUST(cudaMalloc(&cell, sizeof *cell));
      MUST(cudaMemset(cell, 0, sizeof *cell));
      launch_chain(nullptr, cell, 6, call);
      CHECK(test::read_on(nullptr, cell) == after_chain(0, 6, call));
      launch_chain(nullptr, cell, 3);
      if (call % 4 == 0) MUST(cudaDeviceReset());
    });
    if (call % 4 == 2) MUST(cudaDeviceReset());
  }
  CHECK(region.stats().deferred_calls == 6);
  CHECK(region.stats().launches >= 6);
}

LAYER_TEST("the device may be reset in a body and between calls", "[no-sanitizer]") {
  test::pass_in_child("a body that resets the device");
}

LAYER_TEST("a program that links libcuda is deferred, and so is its plugin", "[no-sanitizer]") {
  const test::ChildRun run = test::run_command(links_driver());
  CHECK(run.output == "right, in graphs\n");
  CHECK(run.status == 0);
}

LAYER_TEST("compute-sanitizer finds nothing wrong with what the layer does", "[no-sanitizer]") {
  const std::string output = run_under(
      "compute-sanitizer", "--error-exitcode 1",
      own_tests("'a plain body is sent*','CAPTURED works on the default*','a buffer may grow*',"
                "'Options::defer = false*','cuBLAS returns*','a stream for each request*',"
                "'memsets between launches*','copies within the device*'"));
  CHECK_CONTAINS(output, "tally 8 0 0");
  CHECK_CONTAINS(output, "ERROR SUMMARY: 0 errors");
  CHECK_CONTAINS(run_under("compute-sanitizer", "--error-exitcode 1", links_driver()),
                 "right, not in graphs");
}

LAYER_TEST("Nsight Compute profiles kernels that the layer sent in graphs", "[no-sanitizer]") {
  const std::string output = run_under(
      "ncu", "--clock-control none --metrics gpu__time_duration.sum --launch-skip 2500 -c 3",
      own_tests("'a plain body is sent*'"));
  CHECK_CONTAINS(output, "tally 1 0 0");
  CHECK_CONTAINS(output, "mix_kernel");
}

LAYER_TEST("a larger stack", "[.]") {
  capgraph::CapturedRegion region;
  for (const unsigned depth : {3U, 3U, 3U, 150U, 150U}) {
    region.run(stream, [&] {
      if (depth > 3 && cell.read(1) == 0) MUST(cudaDeviceSetLimit(cudaLimitStackSize, 32'768));
      for (int i = 0; i < 4; ++i) {
        capgraph::launch(stream, {1, 1}, test::recursive_kernel, cell + (depth > 3 ? 1 : 0), depth);
      }
      MUST(cudaStreamSynchronize(stream));
    });
  }
  CHECK(cell.read(1) == 8 * (150 * 151 / 2));
  CHECK(region.stats().launches_in_graphs >= 18);
}

LAYER_TEST("a new limit on the stack reaches kernels that were sent before", "[no-sanitizer]") {
  test::pass_in_child("a larger stack");
}

LAYER_TEST("what follows a kernel waits for the kernels that it launches", "[no-sanitizer]") {
  const test::ChildRun run = test::run_command(test::path_of("launches_kernels"));
  INFO(run.output);
  CHECK(run.status == 0);
}

LAYER_TEST("loading beside a waiting kernel", "[.]") {
  const test::Stream other;
  CAPTURED(stream) {
    capgraph::launch(stream, {1, 1}, test::meet_kernel, cell + 3, cell + 3, cell + 4);
  };
  MUST(cudaDeviceSynchronize());
  capgraph::reset_all();
  capgraph::CapturedRegion region;
  region.run(stream, [&] {
    capgraph::launch(stream, {1, 1}, test::meet_kernel, cell + 1, cell + 2, cell.get());
    capgraph::launch(other, {1, 1}, test::meet_kernel, cell + 2, cell + 1, cell.get());
    if (std::getenv("BY_THREAD") != nullptr) {
      std::thread([&] { test::product(cudaStreamPerThread, cell + 5, 1, 1); }).join();
    } else {
      cudaFuncAttributes attributes{};
      MUST(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(test::product_kernel)));
    }
  });
  CHECK(cell.read() == 2);
  CHECK(region.stats().launches_in_graphs == 2);
}

LAYER_TEST("loading a kernel doesn't wait for one that waits for a held launch", "[no-sanitizer]") {
  test::pass_in_child("loading beside a waiting kernel", GENERATE("", "BY_THREAD=1"));
}

LAYER_TEST("a retain and release of the primary context cost no executable, and wait for nothing") {
  capgraph::CapturedRegion region;
  for (int call = 0; call < 2; ++call) region.run(stream, [&] { launch_chain(stream, cell, 3); });
  const std::uint64_t before = region.stats().instantiations;
  CUcontext context = nullptr;
  MUST(DRIVER_FUNCTION(cuDevicePrimaryCtxRetain)(&context, 0));
  MUST(DRIVER_FUNCTION(cuDevicePrimaryCtxRelease_v2)(0));
  region.run(stream, [&] { launch_chain(stream, cell, 3); });
  CHECK(region.stats().instantiations == before);
}

LAYER_TEST("a host behind a gate", "[.]") {
  launch_chain(stream, cell, 1);
  test::Gate gate(stream);
  std::atomic<unsigned> launched{0};
  capgraph::CapturedRegion region;
  std::thread launcher([&] {
    region.run(stream, [&] {
      for (; launched < 20'000; ++launched) launch_chain(stream, cell, 1);
    });
  });
  CHECK(test::eventually([&] { return launched > 2'000; }));
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(launched < 5'000);
  gate.open();
  launcher.join();
  CHECK(region.stats().launches_in_graphs > 19'000);
}

LAYER_TEST("a host can't run much further ahead of the GPU than it could eagerly",
           "[no-sanitizer]") {
  // In a new process, where graphs may still be built while the GPU is busy.
  test::pass_in_child("a host behind a gate");
}

LAYER_TEST("an interrupted loop", "[.]") {
  const test::Cells large(1 << 20);
  // The copies are too large to be held. They fill the driver's queue, so that the signal finds the
  // layer stuck in a send.
  const auto pass = [&] {
    capgraph::launch(stream, {1, 1}, test::spin_kernel, 100U);
    MUST(cudaMemcpyAsync(large, large + (1 << 19), 1 << 21, cudaMemcpyDeviceToDevice, stream));
  };
  capgraph::CapturedRegion region;
  for (int call = 0; call < 3; ++call) region.run(stream, pass);
  REQUIRE(region.stats().launches_in_graphs >= 2);

  std::signal(SIGALRM, [](int) { std::exit(4); });  // NOLINT: programs do this.
  std::thread([launcher = pthread_self()] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    pthread_kill(launcher, SIGALRM);
  }).detach();
  const capgraph::Deferred scope;
  for (;;) pass();
}

LAYER_TEST("a signal handler may call exit in the middle of a launch", "[no-sanitizer]") {
  CHECK(WEXITSTATUS(test::run_command("timeout 20 " + own_tests("'an interrupted loop'")).status) ==
        4);
}

LAYER_TEST("with a worker that is cancelled", "[.]") {
  const auto work = [](void* rig) -> void* {
    const auto& own = *static_cast<const test::LayerRig*>(rig);
    const capgraph::Deferred scope;
    for (;;) {
      // The host gets far enough ahead for the layer to make it sleep.
      for (int i = 0; i < 100; ++i) capgraph::launch(own.stream, {1, 1}, test::spin_kernel, 20U);
      pthread_testcancel();
    }
  };
  pthread_t worker{};
  REQUIRE(pthread_create(&worker, nullptr, work, static_cast<test::LayerRig*>(this)) == 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  pthread_cancel(worker);
  void* result = nullptr;
  pthread_join(worker, &result);
  CHECK(result == PTHREAD_CANCELED);
  compare_deferred(4,
                   [&](unsigned* cells, unsigned call) { launch_chain(stream, cells, 8, call); });
}

LAYER_TEST("a thread that is far ahead of the GPU can be cancelled", "[no-sanitizer]") {
  test::pass_in_child("with a worker that is cancelled");
}
