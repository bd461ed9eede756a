// What only a GPU can show of trips.

#include "layer/gpu/kernels.hpp"
#include "layer/gpu/trip_kernels.hpp"
#include "layer/support/trip_rig.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

using test::Count;
using test::read_back;

namespace {

void run_for(unsigned microseconds, const test::Cells& ended) {
  capgraph::launch(nullptr, {1, 1}, test::timed_kernel, microseconds,
                   reinterpret_cast<unsigned long long*>(ended.get()));
}

}  // namespace

LAYER_TEST("trips equal eager on a GPU", "[no-sanitizer]") {
  const bool skip_waits = GENERATE(false, true);
  for (const char* const tag : {"[gpu-trips]", "[gpu-sleeping]", "[gpu-faulting]", "[gpu-reset]"}) {
    test::pass_trip_tests(tag, skip_waits);
  }
}

LAYER_TEST("what kernels print is complete, and in order with the host's", "[no-sanitizer]") {
  std::string expected;
  for (int i = 0; i < 30; ++i) {
    expected += "device " + std::to_string(i) + "\nhost " + std::to_string(i) + "\n";
  }
  CHECK_CONTAINS(test::pass_trip_tests("[gpu-printing]", GENERATE(false, true)).output, expected);
}

LAYER_TEST("a managed variable stops the skipping of waits", "[no-sanitizer]") {
  const std::string output =
      test::run_command("'" + test::path_of("../../bin/capgraph-run") +
                        "' --report --skip-waits '" + test::path_of("managed_variable") + "'")
          .output;
  CHECK(output.rfind("0 stale\n", 0) == 0);
  CHECK_CONTAINS(output, "capgraph: 0 waits were skipped");
  CHECK_CONTAINS(output, "pinned, registered or managed memory");
}

TRIP_TEST("symbols are read in the trip, and written by the driver", "[gpu-trips]") {
  unsigned sum = test::read_sum();
  test::add_constant();
  settle();
  for (unsigned pass = 0; pass < 20; ++pass) {
    test::write_constant(pass);
    test::add_constant();
    CHECK(test::read_sum() == (sum += pass));
  }
  CHECK(counted.take(Count::joined_transfers) == 20);
}

TRIP_TEST("Thrust's reads join", "[gpu-trips]") {
  for (unsigned pass = 0; pass < 20; ++pass) {
    advance(2);
    CHECK(test::thrust_sum(nullptr, cell, 100) == expected);
  }
  CHECK(counted.take(Count::joined_transfers) >= 10);
}

TRIP_TEST("memory from a pool is left to the driver", "[gpu-trips]") {
  void* memory = nullptr;
  MUST(cudaMallocAsync(&memory, 4, nullptr));
  MUST(cudaMemset(memory, 1, 4));
  settle();
  advance(2);
  CHECK(read_back(static_cast<unsigned*>(memory)) == 0x01010101U);
  CHECK(counted.take(Count::joined_transfers) == 0);
  MUST(cudaFreeAsync(memory, nullptr));
}

TRIP_TEST("the program's own timers still time its kernels", "[gpu-trips]") {
  const test::Cells ended(2);
  run_for(1, ended);
  settle();
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 20; ++i) {
    run_for(1000, ended);
    MUST(cudaDeviceSynchronize());
  }
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(19));
  CHECK(counted.take(Count::skipped_waits) == (test::skips_waits() ? 20 : 0));
}

TRIP_TEST("what is owed is paid without waiting for a later kernel", "[gpu-trips]") {
  const test::Cells flags(3);
  const auto meet = [&](cudaStream_t on, std::size_t mine) {
    capgraph::launch(on, {1, 1}, test::meet_kernel, flags + mine, flags + 1 - mine, flags + 2);
  };
  flags.write({1, 1, 0});
  meet(nullptr, 0);
  meet(stream, 1);
  MUST(cudaDeviceSynchronize());
  flags.write({0, 0, 0});
  settle();
  const bool uploads = GENERATE(false, true);
  uploads ? test::upload(cell + 1, 1) : advance(2);
  if (!uploads) MUST(cudaDeviceSynchronize());
  CHECK(counted.take(uploads ? Count::joined_transfers : Count::skipped_waits) ==
        (uploads || test::skips_waits() ? 1 : 0));
  const bool on_own_thread = GENERATE(true, false);
  CAPTURE(uploads, on_own_thread, test::skips_waits());
  meet(nullptr, 0);
  if (on_own_thread) {
    meet(stream, 1);
  } else {
    std::thread other([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      meet(stream, 1);
    });
    // A read wouldn't do: the driver's own keeps other threads from launching. Nor would a wait
    // that may be skipped, since the other thread's launch would have to make it first.
    cudaEvent_t done = nullptr;
    MUST(cudaEventCreate(&done));
    MUST(cudaEventRecord(done, nullptr));
    MUST(cudaEventSynchronize(done));
    MUST(cudaEventDestroy(done));
    other.join();
    CHECK(read_back(cell) == expected);
  }
  CHECK(flags.read(2) == 2);
}

TRIP_TEST("a kernel that fills the GPU can wait for another stream's transfer", "[gpu-trips]") {
  const test::Cells flags(2);
  const test::Cells ended(2);
  cudaDeviceProp card{};
  MUST(cudaGetDeviceProperties(&card, 0));
  constexpr int threads = 256;
  const auto blocks =
      static_cast<unsigned>(card.multiProcessorCount * card.maxThreadsPerMultiProcessor / threads);
  const auto await_flag = [&](cudaStream_t on) {
    capgraph::launch(on, {blocks, threads}, test::await_kernel, flags.get(), flags + 1);
  };
  flags.write({1, 0});
  await_flag(stream);
  run_for(1, ended);
  const capgraph::Graph graph = capgraph::capture(stream, [&] { await_flag(stream); });
  capgraph::GraphExec awaiting = graph.instantiate();
  awaiting.launch(stream);
  MUST(cudaDeviceSynchronize());
  flags.write({0, 0});
  settle();

  const bool uploads = GENERATE(true, false);
  const int launched_by = GENERATE(0, 1, 2);
  CAPTURE(uploads, launched_by);
  const unsigned one = 1;
  run_for(5000, ended);
  MUST(uploads ? cudaMemcpyAsync(flags, &one, sizeof one, cudaMemcpyHostToDevice, nullptr)
               : cudaMemsetAsync(flags, 1, sizeof one, nullptr));
  CHECK(counted.take(Count::joined_transfers) == 1);
  if (launched_by == 0) await_flag(stream);
  if (launched_by == 1) awaiting.launch(stream);
  if (launched_by == 2) std::thread(await_flag, static_cast<cudaStream_t>(stream)).join();
  CHECK(flags.read(1) == 0);
}

TRIP_TEST("a context that asks for blocking waits doesn't poll", "[gpu-sleeping]") {
  MUST(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  settle();
  for (int pass = 0; pass < 10; ++pass) {
    advance(2);
    CHECK(read_back(cell) == expected);
  }
  CHECK(counted.take(Count::joined_transfers) == 10);
  CHECK(counted.take(Count::polled_waits) == 0);
}

TRIP_TEST("kernels that print", "[gpu-printing]") {
  for (unsigned i = 0; i < 30; ++i) {
    test::print_on_device(i);
    i % 2 == 0 ? MUST(cudaDeviceSynchronize()) : void(read_back(cell));
    std::printf("host %u\n", i);
  }
  CHECK(counted.take(Count::joined_transfers) >= 10);
}

TRIP_TEST("a read returns the error of a kernel that faults meanwhile", "[gpu-faulting]") {
  test::fault_if(false);
  settle();
  test::fault_if(true);
  unsigned value = 0;
  const cudaError_t status = cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
  const bool passed = status == cudaErrorIllegalAddress && cudaDeviceSynchronize() == status &&
                      counted.take(Count::joined_transfers) == 1;
  // The context is lost, so the rig can't end.
  std::_Exit(passed ? 0 : 1);
}

TEST_CASE("reads join again after a reset of the device", "[.][gpu-reset]") {
  for (int life = 0; life < 3; ++life) {
    {
      test::TripRig rig;
      rig.advance(3);
      CHECK(read_back(rig.cell) == rig.expected);
      CHECK(rig.counted.take(Count::joined_transfers) == 1);
    }
    MUST(cudaDeviceReset());
  }
}
