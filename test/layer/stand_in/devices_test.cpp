// Several threads and several devices: one full queue must not stop the rest.

#include "call_driver.hpp"
#include "stand_in/stand_in.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

using test::launch_chain;

namespace {

std::atomic<bool> queue_is_full{false};
std::atomic<int> stuck_sends{0};

/// A thread holds launches for device 0, on a blocking stream, and whoever sends them is stuck.
class FullQueue : public test::LayerRig {
 public:
  explicit FullQueue(bool sends_itself = true) {
    queue_is_full = true;
    stuck_sends = 0;
    thread_ = std::thread([this, sends_itself] {
      const capgraph::Deferred scope;
      launch_chain(nullptr, cell + 1, 1);
      MUST(cudaStreamSynchronize(nullptr));
      stand_in::before_graph_launch(stick_on_device_0);
      launch_chain(nullptr, cell + 1, 2);
      while (!sends_itself && queue_is_full) std::this_thread::yield();
    });
    REQUIRE(test::eventually([] { return stuck_sends > 0; }));
  }
  FullQueue(const FullQueue&) = delete;
  FullQueue& operator=(const FullQueue&) = delete;
  ~FullQueue() {
    queue_is_full = false;
    thread_.join();
    stand_in::before_graph_launch(nullptr);
  }

  /// Whether `call`, on a new thread, returns while the queue is full. It then has room again.
  static bool returns(int device, const std::function<void()>& call,
                      std::chrono::milliseconds patience = std::chrono::seconds(10)) {
    const auto done = std::async(std::launch::async, [&] {
      stand_in::use_device(device);
      call();
    });
    const bool returned = done.wait_for(patience) == std::future_status::ready;
    queue_is_full = false;
    return returned;
  }

 private:
  static void stick_on_device_0() {
    CUdevice device = 0;
    MUST(CALL_DRIVER(cuCtxGetDevice, &device));
    if (device != 0) return;
    ++stuck_sends;
    while (queue_is_full) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  std::thread thread_;
};

void pin_to_one_processor() {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
}

}  // namespace

TEST_CASE_METHOD(FullQueue, "with calls about another device", "[.]") {
  const auto* const kernel = reinterpret_cast<const void*>(test::product_kernel);
  const std::vector<std::function<void()>> calls = {
      [] { MUST(cudaDeviceSynchronize()); },
      [&] {
        MUST(CALL_DRIVER(cuStreamAttachMemAsync, stream, 0, 0, 0));
        MUST(CALL_DRIVER(cuMemRelease, 0));
      },
      [&] {
        const test::Stream blocking(cudaStreamDefault);
        CAPTURED(blocking) { test::mix(blocking, cell, 1, 1, 33); };
      },
      [] {
        unsigned* own = nullptr;
        const unsigned value = 1;
        MUST(cudaMalloc(&own, sizeof value));
        MUST(cudaMemcpy(own, &value, sizeof value, cudaMemcpyHostToDevice));
        MUST(cudaFree(own));
      },
      [&] {
        const capgraph::Deferred scope;
        const test::Stream own;
        for (int i = 0; i < 4; ++i) test::product(own, cell, 1, 1);
        MUST(CALL_DRIVER(cuModuleUnload, static_cast<CUmodule>(const_cast<void*>(kernel))));
      },
      [] { capgraph::set_memory_limit(capgraph::set_memory_limit(0)); }};
  const std::size_t index = GENERATE(0U, 1U, 2U, 3U, 4U, 5U);
  CAPTURE(index);
  CHECK(returns(1, calls.at(index)));
}

TEST_CASE("a call about another device doesn't wait for a full queue") {
  // The stand-in's modules are on both devices, so no earlier test may have used this one's.
  test::pass_in_child("with calls about another device");
}

TEST_CASE_METHOD(FullQueue, "a call that can't observe launches doesn't wait for a full queue") {
  if (GENERATE(true, false)) {
    CHECK(returns(0, [] { MUST(CALL_DRIVER(cuFlushGPUDirectRDMAWrites, {}, {})); }));
  } else {
    CHECK(returns(0, [] {
      int size = 0;
      MUST(CALL_DRIVER(cuFuncGetAttribute, &size, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                       reinterpret_cast<CUfunction>(test::absorb_kernel)));
    }));
  }
}

TEST_CASE_METHOD(FullQueue,
                 "a call that would observe the launches in a full queue waits for them") {
  const std::chrono::milliseconds a_while(400);
  if (GENERATE(true, false)) {
    CHECK_FALSE(returns(0, [] { MUST(cudaDeviceSynchronize()); }, a_while));
  } else {
    // The memory is the first device's.
    CHECK_FALSE(returns(
        1, [&] { CHECK(cell.read(1) == test::after_chain(test::after_chain(0, 1), 2)); }, a_while));
  }
}

TEST_CASE("with an overdue send stuck", "[.]") {
  const FullQueue rig(false);
  CHECK(FullQueue::returns(1, [&] {
    const capgraph::Deferred scope;
    const std::size_t wanted = stand_in::kernels_launched() + 3;
    launch_chain(rig.stream, rig.cell, 3);
    while (stand_in::kernels_launched() < wanted) std::this_thread::yield();
  }));
}

TEST_CASE("overdue launches are sent though others are stuck on a full queue") {
  test::pass_in_child("with an overdue send stuck", test::default_hold_limit);
}

LAYER_TEST("with two devices, and then NCCL", "[.]") {
  const test::Stream other;
  const auto launch_on = [&](std::initializer_list<int> devices) {
    capgraph::CapturedRegion region;
    std::thread([&] {
      for (const int device : devices) {
        stand_in::use_device(device);
        region.run(stream, [&] { launch_chain(device == 0 ? stream : other, cell + device, 10); });
      }
    }).join();
    return region.stats();
  };
  CHECK(launch_on({0, 1, 0, 1}).launches_in_graphs == 38);
  REQUIRE(dlopen(test::path_of("plugins/libnccl.so").c_str(), RTLD_NOW) != nullptr);
  const capgraph::Stats stats = launch_on({0, 1, 0, 1});
  CHECK(stats.launches_in_graphs == 10);
  CHECK_CONTAINS(stats.last_reason, "several GPUs in a process that has NCCL");
  CHECK(launch_on({1, 1}).launches_in_graphs == 20);
}

TEST_CASE("a thread that drives several GPUs beside NCCL holds nothing, and others still do") {
  test::pass_in_child("with two devices*");
}

LAYER_TEST("on a pinned thread that may be real-time", "[.]") {
  std::thread([&] {
    pin_to_one_processor();
    const sched_param lowest{1};
    sched_setscheduler(0, SCHED_FIFO, &lowest);  // It needs a privilege.
    const capgraph::Deferred scope;
    const std::size_t wanted = stand_in::kernels_launched() + 3;
    launch_chain(stream, cell, 3);
    CHECK(test::eventually([&] { return stand_in::kernels_launched() == wanted; }));
  }).join();

  int threads = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    if (name != "capgraph-layer" && name != "capgraph-sender") continue;
    ++threads;
    const pid_t id = std::stoi(task.path().filename());
    cpu_set_t processors;
    sched_getaffinity(id, sizeof processors, &processors);
    CHECK(CPU_COUNT(&processors) > 1);
    CHECK(sched_getscheduler(id) == SCHED_OTHER);
  }
  CHECK(threads == 2);
}

TEST_CASE("the layer's threads inherit neither a single processor nor a real-time priority") {
  test::skip_without_sender();
  test::pass_in_child("on a pinned thread*", test::default_hold_limit);
}
