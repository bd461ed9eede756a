// Libraries whose references to the driver are hard to redirect, and the loader's locks.

#include "plugins.hpp"

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

using test::find;
using test::open_plugin;
using test::sent_by;

LAYER_TEST("with a library that doesn't announce itself", "[.]") {
  const std::string role = std::getenv("ROLE");
  CHECK(sent_by([] {}) == 0);
  void* const plugin = open_plugin(role);
  CHECK(sent_by([&] { MUST(find<int()>(plugin, "wait_for_device")()); }) == 5);
  capgraph::CapturedRegion region;
  region.run(stream, [&] { test::launch_chain(stream, cell, 3); });
  CHECK_CONTAINS(region.stats().last_reason, "lib" + role + ".so may call the driver unseen");
  dlclose(plugin);
  CHECK(sent_by([] {}) == 0);
}

TEST_CASE("nothing is held while a library that never announced itself is loaded") {
  test::pass_in_child("with a library that doesn*",
                      GENERATE("ROLE=unannounced", "ROLE=initialised"));
}

LAYER_TEST("with a pointer to the driver in each thread", "[.]") {
  auto* const wait = find<int()>(open_plugin("per_thread"), "wait_for_device");
  CHECK(sent_by([&] { MUST(wait()); }) == 5);
  CHECK_CONTAINS(log.text(), "was copied before the layer could change it");
}

TEST_CASE("the layer stands aside if the loader has copied a pointer to the driver") {
  test::pass_in_child("with a pointer to the driver in each thread");
  const test::ChildRun run = test::run_command("ASAN_OPTIONS=detect_leaks=0 " RUN_PATH " " +
                                               test::path_of("copies_pointer"));
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.output, "was copied before the layer could change it");
}

TEST_CASE(
    "a lazy call reaches the wrapper that the loader would choose, or a driver that comes later") {
  for (const char* what : {"wrapped", "late"}) {
    const std::string library =
        what == std::string("late") ? "plugins/libunderlinked.so" : "plugins/libwrapped.so";
    for (const char* runner : {"", RUN_PATH}) {
      const test::ChildRun run = test::run_command(
          std::string(runner) + " " + test::path_of("driverless") + " " + what + " " +
          test::path_of("../stand_in/libcuda.so.1") + " " + test::path_of(library));
      INFO(what << " " << runner << run.output);
      CHECK(run.status == 0);
    }
  }
}

TEST_CASE("dladdr finds the driver's file from one of its functions") {
  Dl_info info{};
  REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "cuCtxSynchronize"), &info) != 0);
  CHECK_CONTAINS(info.dli_fname, "libcuda.so");
}

LAYER_TEST("with a library that is opened again and again", "[.]") {
  for (int i = 0; i < 5; ++i) {
    void* const plugin = open_plugin(i % 2 == 0 ? "linked" : "early", RTLD_LAZY);
    CHECK(sent_by([] {}) == 0);
    CHECK(sent_by([&] { MUST(find<int()>(plugin, "wait_for_device")()); }) == 5);
    dlclose(plugin);
  }
}

TEST_CASE("a library that takes the place of a closed one is redirected too") {
  test::pass_in_child("with a library that is opened again and again");
}

namespace {

const test::LayerRig* loading_rig = nullptr;

}  // namespace

/// Called by a library's constructor.
extern "C" void while_loading() {
  std::thread([] {
    capgraph_defer_begin();
    test::launch_chain(loading_rig->stream, loading_rig->cell, 3);
    capgraph_defer_end();
  }).join();
}

LAYER_TEST("with a constructor that waits for a launching thread", "[.]") {
  alarm(20);
  loading_rig = this;
  open_plugin("waiting");
  CHECK(cell.read() == test::after_chain(0, 3));
}

#if !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)  // They take such locks themselves.
TEST_CASE("a constructor may wait for a thread that launches") {
  test::pass_in_child("with a constructor that waits*");
}

LAYER_TEST("with a thread that launches while another forks", "[.]") {
  std::atomic<bool> done{false};
  std::thread launcher([&] {
    while (!done) {
      CAPTURED(stream) { test::launch_chain(stream, cell, 1); };
      MUST(cudaStreamSynchronize(stream));
    }
  });
  int status = 0;
  for (int i = 0; i < 600 && status == 0; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(5);
      _exit(dlopen(test::path_of("plugins/libneighbour.so").c_str(), RTLD_NOW) != nullptr ? 0 : 1);
    }
    waitpid(child, &status, 0);
  }
  done = true;
  launcher.join();
  CHECK(status == 0);
}

TEST_CASE("a child that is forked beside a launching thread can load libraries") {
  test::pass_in_child("with a thread that launches while another forks");
}
#endif
