// Transfers that go with the launches, and waits that the layer answers itself.

#include "layer/support/trip_rig.hpp"

#include <array>
#include <atomic>
#include <cstring>
#include <thread>

using test::Count;
using test::read_back;
using test::skips_waits;
using test::upload;

namespace {

/// A pass on a busy machine may take so long that the layer stops polling.
constexpr unsigned passes = 40;
constexpr unsigned most_passes = 30;

using Bytes = std::vector<unsigned char>;

Bytes pattern(std::size_t count, unsigned first) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<unsigned char>(first + (i % 251));
  return bytes;
}

}  // namespace

LAYER_TEST("whole passes make one trip, and give eager's values and statuses", "[no-sanitizer]") {
  const bool skip_waits = GENERATE(false, true);
  for (const char* const tag : {"[trips]", "[pinned-trips]", "[shared-trips]"}) {
    test::pass_trip_tests(tag, skip_waits);
  }
}

LAYER_TEST("the layer's pinned memory counts against the memory limit", "[no-sanitizer]") {
  test::pass_trip_tests("[small-limit]", false, "CAPGRAPH_MEMORY_LIMIT_MB=2");
}

TRIP_TEST("under a small limit, no transfer joins", "[small-limit]") {
  advance(4);
  CHECK(read_back(cell) == expected);
  CHECK(counted.take(Count::joined_transfers) == 0);
  CHECK(counted.take(Count::graphs) > 0);
}

TRIP_TEST("a read goes in its launches' graph, and is polled for", "[trips]") {
  const cudaMemcpyKind kind = GENERATE(cudaMemcpyDeviceToHost, cudaMemcpyDefault);
  const test::Stream blocking(cudaStreamDefault);
  cudaStream_t on = GENERATE(false, true) ? static_cast<cudaStream_t>(blocking) : nullptr;
  settle(on);
  static_cast<void>(counted.take(Count::graphs));
  for (unsigned pass = 0; pass < passes; ++pass) {
    advance(3, on);
    unsigned value = 0;
    MUST(cudaMemcpy(&value, cell, sizeof value, kind));
    CHECK(value == expected);
    CHECK(cudaStreamQuery(on) == cudaSuccess);
  }
  CHECK(counted.take(Count::joined_transfers) == passes);
  CHECK(counted.take(Count::polled_waits) >= most_passes);
  CHECK(counted.take(Count::graphs) == passes);
}

TRIP_TEST("a blocking read doesn't wait for a non-blocking stream's launches", "[trips]") {
  settle(stream);
  advance(3, stream);
  CHECK(read_back(cell + 1) == 0);
  CHECK(counted.take(Count::joined_transfers) == 0);
}

TRIP_TEST("transfers of odd sizes and alignments touch only their own bytes", "[trips]") {
  constexpr std::size_t room = 70'000;
  const test::Cells memory(room / 4);
  auto* const on_device = reinterpret_cast<unsigned char*>(memory.get());
  Bytes model(room);
  Bytes host(room);
  // The first copy near any host address goes to the driver.
  for (const std::size_t at : {std::size_t{0}, room - 1}) {
    MUST(cudaMemcpy(&host[at], on_device, 1, cudaMemcpyDeviceToHost));
  }
  settle();
  unsigned count = 0;
  for (const std::size_t bytes : {1, 2, 3, 5, 63, 64, 65, 1023, 1024, 1025, 4096, 4097, 65'536}) {
    for (const std::size_t offset : {0, 1, 2, 4}) {
      const Bytes values = pattern(bytes, ++count);
      std::copy(values.begin(), values.end(), &model[offset]);
      std::copy(values.begin(), values.end(), &host[3]);
      MUST(count % 2 == 0
               ? cudaMemcpy(on_device + offset, &host[3], bytes, cudaMemcpyHostToDevice)
               : cudaMemcpyAsync(on_device + offset, &host[3], bytes, cudaMemcpyHostToDevice, {}));
      std::fill(host.begin(), host.end(), 0xee);
      advance(2);
      MUST(cudaMemset(on_device + offset + 1, static_cast<int>(count), (bytes + 1) / 2));
      std::memset(&model[offset + 1], static_cast<int>(count), (bytes + 1) / 2);
      MUST(cudaMemcpy(&host[1], on_device + (count % 3), bytes, cudaMemcpyDeviceToHost));
      Bytes wanted(room, 0xee);
      std::copy_n(&model[count % 3], bytes, &wanted[1]);
      REQUIRE(host == wanted);
    }
  }
  CHECK(counted.take(Count::joined_transfers) >= (3 * count) - 4);
  MUST(cudaMemcpy(host.data(), on_device, room, cudaMemcpyDeviceToHost));
  CHECK(host == model);
}

TRIP_TEST("more uploads than the pinned buffer holds keep their values", "[trips]") {
  const test::Cells memory(8000);
  std::vector<unsigned> host(8000);
  for (unsigned i = 0; i < 100; ++i) {
    advance(1);
    host.back() = i;
    MUST(cudaMemcpyAsync(memory, host.data(), host.size() * 4, cudaMemcpyHostToDevice, nullptr));
    test::absorb(nullptr, cell, memory + 7999);
    expected = test::fold(expected, i);
    if (i == 1) CHECK(read_back(cell) == expected);
  }
  CHECK(read_back(cell) == expected);
  const std::uint64_t joined = counted.take(Count::joined_transfers);
  CHECK(joined > 20);
  CHECK(joined < 60);
}

TRIP_TEST("uploads in one segment each arrive in their turn", "[trips]") {
  const test::Cells memory(9000);
  std::vector<unsigned> host(9000);
  std::vector<unsigned> model(9000);
  MUST(cudaMemcpy(memory, host.data(), host.size() * 4, cudaMemcpyHostToDevice));
  settle();
  unsigned uploads = 0;
  for (unsigned pass = 0; pass < passes; ++pass) {
    advance(1);
    for (const unsigned words : {17U, 8191U, 1U, 1025U, 300U, 8191U, 18U, 4000U, 1024U, 20U}) {
      const unsigned at = ++uploads % 7;
      for (unsigned i = 0; i < words; ++i) host[i] = model[at + i] = (uploads * 10'000) + i;
      MUST(cudaMemcpyAsync(memory + at, host.data(), std::size_t{4} * words, cudaMemcpyHostToDevice,
                           nullptr));
      test::absorb(nullptr, cell, memory + at + words - 1);
      expected = test::fold(expected, host[words - 1]);
    }
    REQUIRE(read_back(cell) == expected);
    REQUIRE(memory.read_all() == model);
  }
  CHECK(counted.take(Count::joined_transfers) >= uploads);
}

TRIP_TEST("uploads of odd sizes that share a segment write only their own bytes", "[trips]") {
  constexpr std::size_t bytes_in_all = 40'000;
  const test::Cells memory(bytes_in_all / 4);
  auto* const device = reinterpret_cast<unsigned char*>(memory.get());
  std::vector<unsigned char> model(bytes_in_all);
  MUST(cudaMemcpy(device, model.data(), bytes_in_all, cudaMemcpyHostToDevice));
  settle();
  const std::array<std::size_t, 5> sizes = {65, 4095, 131, 7002, 4097};
  std::size_t uploads = 0;
  for (unsigned pass = 0; pass < passes; ++pass) {
    const std::size_t blocking = pass % 3;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const std::size_t at = (8000 * i) + (++uploads % 4);
      const std::size_t bytes = sizes.at((pass + i) % sizes.size());
      for (std::size_t j = 0; j < bytes; ++j) {
        model[at + j] = static_cast<unsigned char>(uploads + j);
      }
      if (i == blocking) advance(1);
      MUST(i < blocking
               ? cudaMemcpy(device + at, &model[at], bytes, cudaMemcpyHostToDevice)
               : cudaMemcpyAsync(device + at, &model[at], bytes, cudaMemcpyHostToDevice, nullptr));
    }
    REQUIRE(read_back(cell) == expected);
    REQUIRE(std::memcmp(memory.read_all().data(), model.data(), bytes_in_all) == 0);
  }
  CHECK(counted.take(Count::joined_transfers) >= uploads);
}

TRIP_TEST("reads that habitually follow a wait come with it, while they are current", "[trips]") {
  auto other = std::make_unique<test::Cells>();
  const auto pass = [&] {
    advance(3);
    MUST(cudaDeviceSynchronize());
    CHECK(read_back(cell) == expected);
  };
  for (unsigned i = 0; i < passes; ++i) {
    pass();
    CHECK(read_back(*other) == 0);
  }
  CHECK(counted.take(Count::joined_transfers) >= 2 * most_passes);

  pass();
  unsigned value = 7;
  SECTION("an upload") { upload(*other, value); }
  SECTION("a launch") { test::mix(nullptr, *other, value); }
  SECTION("a memset") { MUST(cudaMemset(*other, 7, 1)); }
  SECTION("another stream") {
    test::mix(stream, *other, value);
    MUST(cudaStreamSynchronize(stream));
  }
  SECTION("another thread") {
    std::thread([&] { upload(*other, value); }).join();
  }
  SECTION("a free") {
    other.reset();
    pass();
    other = std::make_unique<test::Cells>();
    value = 0;
  }
  CHECK(read_back(*other) == value);
}

TRIP_TEST("a blocking upload is done for work on another stream", "[trips]") {
  const bool on_other_thread = GENERATE(false, true);
  upload(cell + 1, 5);
  upload(cell + 2, 6);
  CHECK(counted.take(Count::joined_transfers) == 2);
  if (GENERATE(false, true)) advance(3);
  const auto use = [&] {
    test::absorb(stream, cell + 3, cell + 2);
    return test::read_on(stream, cell + 3);
  };
  unsigned seen = 0;
  on_other_thread ? std::thread([&] { seen = use(); }).join() : void(seen = use());
  CHECK(seen == 6);
}

TRIP_TEST("a blocking upload still waits for a busy stream", "[trips]") {
  advance(3);
  upload(cell + 1, 5);
  CHECK(counted.take(Count::joined_transfers) == 0);
  CHECK(test::read_on(stream, cell) == expected);
}

TRIP_TEST("bad copies return what they do eagerly", "[trips]") {
  const test::Cells small(4);
  std::array<unsigned, 8> host{};
  settle();
  const auto statuses = [&](bool in_loop) {
    std::vector<cudaError_t> all;
    const auto copy = [&](void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
      if (in_loop) settle();
      if (in_loop && kind == cudaMemcpyDeviceToHost) advance(2);
      all.push_back(cudaMemcpy(to, from, bytes, kind));
      CHECK(cudaGetLastError() == all.back());
      CHECK(counted.take(Count::joined_transfers) == 0);
    };
    copy(nullptr, small, 4, cudaMemcpyDeviceToHost);
    copy(host.data(), nullptr, 4, cudaMemcpyDeviceToHost);
    copy(host.data(), small + 1, 16, cudaMemcpyDeviceToHost);
    copy(host.data(), small, 0, cudaMemcpyDeviceToHost);
    copy(small, nullptr, 4, cudaMemcpyHostToDevice);
    copy(small + 1, host.data(), 16, cudaMemcpyHostToDevice);
    // Their stated directions are wrong.
    copy(small, cell + 1, 4, cudaMemcpyDeviceToHost);
    copy(host.data(), small, 4, cudaMemcpyHostToDevice);
    return all;
  };
  MUST(cudaStreamSynchronize(stream));  // That ends sole use.
  const std::vector<cudaError_t> eager = statuses(false);
  CHECK(eager[0] != cudaSuccess);
  CHECK(statuses(true) == eager);
}

TRIP_TEST("a wait after a read and an event is answered at once, and the event is done",
          "[trips]") {
  const test::Event event;
  for (unsigned pass = 0; pass < passes; ++pass) {
    advance(3);
    CHECK(read_back(cell) == expected);
    MUST(cudaEventRecord(event, nullptr));
    MUST(cudaStreamSynchronize(nullptr));
    if (pass % 2 == 0) CHECK(cudaEventQuery(event) == cudaSuccess);
  }
  CHECK(counted.take(Count::polled_waits) >= passes + most_passes);
}

TRIP_TEST("waits are skipped only with the option, and another stream can't tell", "[trips]") {
  for (unsigned pass = 0; pass < passes; ++pass) {
    advance(1);
    MUST(pass % 2 == 0 ? cudaDeviceSynchronize() : cudaStreamSynchronize(nullptr));
  }
  CHECK(counted.take(Count::skipped_waits) == (skips_waits() ? passes : 0));
  test::launch_chain(nullptr, cell + 1, GENERATE(0U, 2U, 100U));
  unsigned seen = 0;
  SECTION("on this thread") { seen = test::read_on(stream, cell); }
  SECTION("on another") {
    std::thread([&] { seen = test::read_on(stream, cell); }).join();
  }
  CHECK(seen == expected);
}

TRIP_TEST("threads' reads join their own streams' graphs", "[trips]") {
  std::array<std::uint64_t, 4> joined{};
  std::atomic<int> wrong{0};
  std::vector<std::thread> threads;
  threads.reserve(joined.size());
  for (std::size_t i = 0; i < joined.size(); ++i) {
    threads.emplace_back([&, i] {
      const test::Stream own;
      cudaStream_t on = i % 2 == 0 ? static_cast<cudaStream_t>(own) : cudaStreamPerThread;
      test::Counted own_counts;
      for (unsigned pass = 0, value = 0; pass < passes; ++pass) {
        test::launch_chain(on, cell + 1 + i, 3);
        value = test::after_chain(value, 3);
        wrong += test::read_on(on, cell + 1 + i) != value ? 1 : 0;
      }
      joined[i] = own_counts.take(Count::joined_transfers);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(wrong == 0);
  for (const std::uint64_t count : joined) CHECK(count >= most_passes);
}

TRIP_TEST("pinning memory ends the skipping in time, and copies to it join", "[pinned-trips]") {
  for (unsigned pass = 0; pass < 10; ++pass) {
    advance(1);
    MUST(cudaDeviceSynchronize());
  }
  CHECK(counted.take(Count::skipped_waits) == (skips_waits() ? 10 : 0));
  alignas(4096) static std::array<unsigned, 1024> pinned;
  MUST(cudaHostRegister(pinned.data(), sizeof pinned, cudaHostRegisterDefault));
  settle();
  for (unsigned pass = 0; pass < passes; ++pass) {
    advance(2);
    test::mix(nullptr, &pinned[1], pass);
    MUST(cudaMemcpyAsync(pinned.data(), cell, 4, cudaMemcpyDeviceToHost, nullptr));
    const unsigned before = pinned[2];
    MUST(cudaStreamSynchronize(nullptr));
    CHECK(pinned[0] == expected);
    CHECK(pinned[1] == test::fold(before, pass));

    test::mix(nullptr, &pinned[2], pass);
    pass % 2 == 0 ? MUST(cudaDeviceSynchronize()) : void(read_back(cell));
    CHECK(pinned[2] == pinned[1]);
  }
  CHECK(counted.take(Count::skipped_waits) == 0);
  CHECK(counted.take(Count::joined_transfers) == passes + (passes / 2));
  CHECK(counted.take(Count::polled_waits) >= most_passes + (most_passes / 2));
}

TRIP_TEST("once memory is shared, nothing is fetched ahead, put off or skipped", "[shared-trips]") {
  cudaIpcMemHandle_t handle{};
  MUST(cudaIpcGetMemHandle(&handle, cell));
  settle();
  for (unsigned pass = 0; pass < 10; ++pass) {
    upload(cell + 1, pass);
    advance(3);
    MUST(cudaDeviceSynchronize());
    CHECK(read_back(cell) == expected);
  }
  CHECK(counted.take(Count::joined_transfers) + counted.take(Count::skipped_waits) == 0);
}
