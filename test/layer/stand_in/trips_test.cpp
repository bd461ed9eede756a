// What only the stand-in can show of trips: its memory can be read without a call, and its work runs
// only once something waits for it.

#include "layer/hold/policy/skip_policy.hpp"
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

}  // namespace

LAYER_TEST("a skipped wait is made good before anything that could tell") {
  test::pass_trip_tests("[skipping]", true);
}

LAYER_TEST("the layer doesn't poll or skip where the driver's own wait does more") {
  const bool skip_waits = GENERATE(false, true);
  for (const char* const tag : {"[sleeping]", "[printing]", "[faulting]"}) {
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

TEST_CASE_METHOD(SkippingRig, "a kernel that points to pageable memory is waited for, on a card "
                 "that can reach it", "[.][skipping]") {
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
