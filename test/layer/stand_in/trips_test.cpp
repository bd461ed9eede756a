// What only the stand-in can show of trips: its memory can be read without a call, and its work
// runs only once something waits for it.

#include "layer/hold/policy/skip_policy.hpp"
#include "layer/stand_in/call_driver.hpp"
#include "layer/support/trip_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include <chrono>
#include <ctime>
#include <thread>

using test::Count;
using test::read_back;

namespace {

class SkippingRig : public test::TripRig {
 public:
  void skip_some() {
    for (int i = 0; i < 10; ++i) {
      advance(1);
      MUST(cudaDeviceSynchronize());
    }
    REQUIRE(counted.take(Count::skipped_waits) == 10);
    REQUIRE(!has_run());
  }

  [[nodiscard]] bool has_run() const { return *cell.get() == expected; }
};

/// They are read when sole use begins.
void begin_with(test::TripRig& rig, const stand_in::Traits& traits) {
  stand_in::set_traits(traits);
  MUST(cudaStreamSynchronize(rig.stream));
  rig.settle();
}

void make_habit_of_reading(test::TripRig& rig, const unsigned* cell) {
  for (int i = 0; i < 10; ++i) {
    rig.advance(3);
    MUST(cudaDeviceSynchronize());
    static_cast<void>(read_back(cell));
  }
}

}  // namespace

LAYER_TEST("a skipped wait is made good before anything that could tell") {
  test::pass_trip_tests("[skipping]", true);
}

LAYER_TEST("the layer doesn't poll or skip where the driver's own wait does more") {
  const bool skip_waits = GENERATE(false, true);
  for (const char* const tag :
       {"[sleeping]", "[printing]", "[faulting]", "[hazards]", "[exclusive-managed]"}) {
    test::pass_trip_tests(tag, skip_waits);
  }
}

TEST_CASE_METHOD(SkippingRig, "whatever could tell makes skipped waits good", "[.][skipping]") {
  const test::Event event;
  settle();
  skip_some();
  timeval day{};
  timespec spec{};
  rusage usage{};
  tms ticks{};
  const std::vector<std::function<void()>> tellers = {
      [] { static_cast<void>(std::chrono::steady_clock::now()); },
      [] { static_cast<void>(std::clock()); },
      [] { static_cast<void>(std::time(nullptr)); },
      [&] { gettimeofday(&day, nullptr); },
      [&] { timespec_get(&spec, TIME_UTC); },
      [&] { getrusage(RUSAGE_SELF, &usage); },
      [&] { times(&ticks); },
      [] { std::thread([] { static_cast<void>(std::clock()); }).join(); },
      [&] { MUST(cudaEventRecord(event, nullptr)); },
      [&] { MUST(cudaEventQuery(event)); },
      [&] { MUST(cudaStreamQuery(stream)); },
      [&] { test::mix(stream, cell + 1, 1); },
      [&] { std::thread([&] { test::mix(stream, cell + 1, 1); }).join(); }};
  for (std::size_t i = 0; i < tellers.size(); ++i) {
    INFO(i);
    tellers[i]();
    CHECK(has_run());
    settle();
    skip_some();
  }
}

TEST_CASE_METHOD(SkippingRig, "a thread's end makes its skipped waits good", "[.][skipping]") {
  std::uint64_t skipped = 0;
  std::thread([&] {
    test::Counted own;
    for (int i = 0; i < 400; ++i) {
      advance(1);
      MUST(cudaDeviceSynchronize());
    }
    skipped = own.take(Count::skipped_waits);
  }).join();
  CHECK(skipped > 100);
  CHECK(has_run());
}

TEST_CASE_METHOD(SkippingRig,
                 "a kernel that points to pageable memory is waited for, on a card "
                 "that can reach it",
                 "[.][skipping]") {
  stand_in::Traits traits;
  traits.reaches_pageable_memory = true;
  begin_with(*this, traits);
  skip_some();
  unsigned on_host = 0;
  test::mix(nullptr, &on_host, 9);
  MUST(cudaDeviceSynchronize());
  CHECK(on_host == 9);
  skip_some();
  stand_in::set_traits({});
}

TEST_CASE("waits that are always made good at once are seldom skipped, until that changes") {
  capgraph::detail::SkipPolicy policy;
  std::uint64_t payments = 0;
  for (int wait = 0; wait < 10'000; ++wait) payments += policy.should_skip(payments) ? 1 : 0;
  CHECK(payments < 25);
  int skipped = 0;
  for (int wait = 0; wait < 10'000; ++wait) {
    if (policy.should_skip(payments) && ++skipped % 10 == 0) ++payments;
  }
  CHECK(skipped > 8'900);
}

namespace {

void check_driver_waits(test::TripRig& rig, const stand_in::Traits& traits) {
  begin_with(rig, traits);
  for (int pass = 0; pass < 10; ++pass) {
    rig.advance(2);
    MUST(cudaDeviceSynchronize());
    rig.advance(2);
    CHECK(read_back(rig.cell) == rig.expected);
  }
  CHECK(rig.counted.take(Count::joined_transfers) == 10);
  CHECK(rig.counted.take(Count::polled_waits) + rig.counted.take(Count::skipped_waits) == 0);
}

}  // namespace

TRIP_TEST("a context that sleeps in its waits", "[sleeping]") {
  stand_in::Traits traits;
  traits.sleeps_in_waits = true;
  check_driver_waits(*this, traits);
}

TRIP_TEST("a context whose kernels can print", "[printing]") {
  stand_in::Traits traits;
  traits.has_printed = true;
  check_driver_waits(*this, traits);
}

TRIP_TEST("a kernel that faults while the host polls", "[faulting]") {
  stand_in::Traits traits;
  traits.has_faulted = true;
  advance(2);
  stand_in::set_traits(traits);
  unsigned value = 5;
  CHECK(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost) == cudaErrorIllegalAddress);
  CHECK(value == 5);
  CHECK(cudaStreamSynchronize(nullptr) == cudaErrorIllegalAddress);
  CHECK(cudaGetLastError() == cudaErrorIllegalAddress);
  stand_in::set_traits({});
}

TRIP_TEST("a segment's first upload brings the bytes of the others to the GPU", "[hazards]") {
  const test::Cells memory(100);
  std::vector<unsigned> host(100);
  const unsigned uploads = GENERATE(1U, 2U, 3U);
  MUST(cudaMemcpy(memory, host.data(), 400, cudaMemcpyHostToDevice));
  test::absorb(nullptr, cell + 1, memory);
  settle();
  const std::size_t before = stand_in::kernels_launched();
  const std::size_t brought = stand_in::moves_from_copy_of_buffer();
  advance(3);
  for (unsigned i = 0; i < uploads; ++i) {
    host.back() = i;
    MUST(cudaMemcpyAsync(memory, host.data(), 400, cudaMemcpyHostToDevice, nullptr));
    test::absorb(nullptr, cell, memory + 99);
    expected = test::fold(expected, i);
  }
  MUST(cudaStreamQuery(nullptr));
  CHECK(stand_in::kernels_launched() - before == 3 + (2 * uploads));
  CHECK(read_back(cell) == expected);
  CHECK(stand_in::moves_from_copy_of_buffer() - brought == uploads - 1);
}

TRIP_TEST("uploads that have a segment to themselves get no further step", "[hazards]") {
  const test::Cells memory(100);
  const std::vector<unsigned> host(100);
  const auto upload = [&] { MUST(cudaMemcpy(memory, host.data(), 400, cudaMemcpyHostToDevice)); };
  upload();
  settle();
  const std::size_t before = stand_in::kernels_launched();
  for (int i = 0; i < 3; ++i) upload();
  MUST(cudaStreamQuery(nullptr));
  CHECK(stand_in::kernels_launched() - before == 3);
}

TRIP_TEST("another stream's launch comes after a transfer that is a kernel", "[hazards]") {
  const bool uploads = GENERATE(true, false);
  const bool on_own_thread = GENERATE(true, false);
  CAPTURE(uploads, on_own_thread);
  const auto launch = [&] { test::mix(stream, cell + 2, 1); };
  // Building a graph runs the stand-in's work too, but later rounds build none.
  for (unsigned round = 1; round < 6; ++round) {
    settle();
    advance(1);
    MUST(uploads ? cudaMemcpyAsync(cell + 1, &round, sizeof round, cudaMemcpyHostToDevice, nullptr)
                 : cudaMemsetAsync(cell + 1, static_cast<int>(round), 1, nullptr));
    REQUIRE(counted.take(Count::joined_transfers) == 1);
    on_own_thread ? launch() : std::thread(launch).join();
    CHECK(cell.get()[1] == round);
  }
}

TRIP_TEST("once a launch has had to wait for that, only transfers that wait join", "[hazards]") {
  test::mix(stream, cell + 2, 1);
  settle();
  const auto count_joined = [&] {
    const unsigned seven = 7;
    advance(1);
    MUST(cudaMemsetAsync(cell + 1, 0, 4, nullptr));
    MUST(cudaMemcpyAsync(cell + 1, &seven, sizeof seven, cudaMemcpyHostToDevice, nullptr));
    advance(1);
    CHECK(read_back(cell + 1) == 7);
    return counted.take(Count::joined_transfers);
  };
  CHECK(count_joined() == 3);
  stand_in::keep_busy(true);
  test::mix(stream, cell + 2, 1);
  stand_in::keep_busy(false);
  settle();
  CHECK(count_joined() == 1);
}

TRIP_TEST("an event that is destroyed isn't waited for", "[hazards]") {
  {
    const test::Event stop;
    settle();
    MUST(cudaEventRecord(stop, nullptr));
    MUST(cudaEventSynchronize(stop));
  }
  MUST(cudaDeviceSynchronize());
  MUST(cudaStreamQuery(nullptr));
  CHECK(stand_in::uses_after_free() == 0);
}

TRIP_TEST("a habitual read still waits for an event before it", "[hazards]") {
  const test::Event event;
  make_habit_of_reading(*this, cell);
  advance(3);
  MUST(cudaDeviceSynchronize());
  MUST(cudaEventRecord(event, nullptr));
  CHECK(read_back(cell) == expected);
  stand_in::Traits traits;
  traits.queries_run_work = false;
  stand_in::set_traits(traits);
  CHECK(cudaEventQuery(event) == cudaSuccess);
  stand_in::set_traits({});
}

TRIP_TEST("a programmatic launch overlaps only a kernel, and not a wait or a copy", "[hazards]") {
  const int between = GENERATE(0, 1, 2);
  const std::size_t before = stand_in::early_starts();
  for (int i = 0; i < 10; ++i) {
    if (between != 2) advance(1);
    if (between == 1) MUST(cudaDeviceSynchronize());
    if (between == 2) test::upload(cell + 1, 3);
    test::launch_early(cell + 1);
    CHECK(read_back(cell) == expected);
  }
  CHECK((stand_in::early_starts() > before) == (between == 0));
}

TRIP_TEST("memory that another thread is freeing isn't fetched ahead", "[hazards]") {
  static void* doomed = nullptr;
  MUST(cudaMalloc(&doomed, 4));
  make_habit_of_reading(*this, static_cast<unsigned*>(doomed));
  advance(GENERATE(1U, 3U, 4U));
  stand_in::after_pointer_query([](const void* address) {
    if (address != doomed) return;
    std::thread([] { cudaFree(std::exchange(doomed, nullptr)); }).join();
  });
  MUST(cudaDeviceSynchronize());
  stand_in::after_pointer_query(nullptr);
  CHECK((doomed == nullptr || test::skips_waits()));
  CHECK(stand_in::uses_after_free() == 0);
  MUST(cudaFree(doomed));
}

TRIP_TEST("no kernel stands for an upload while the host may touch managed memory",
          "[exclusive-managed]") {
  static_cast<void>(test::pinned_cell());
  stand_in::Traits traits;
  traits.shares_managed_memory = false;
  begin_with(*this, traits);
  const std::size_t before = stand_in::kernels_launched();
  test::upload(cell + 1, 3);
  MUST(cudaMemset(cell + 1, 0, 4));
  MUST(cudaStreamQuery(nullptr));
  CHECK(stand_in::kernels_launched() == before);
}
