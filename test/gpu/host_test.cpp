#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <atomic>
#include <numeric>
#include <set>
#include <thread>

using capgraph::CapturedRegion;
using capgraph::key;
using test::check;
using test::folded;

namespace {

template <std::size_t Count>
void check_value_of(cudaStream_t stream, const test::Cells& cell) {
  capgraph::DeviceValue<std::array<unsigned, Count>> value;
  std::array<unsigned, Count> words{};
  words.back() = Count;
  value.set(stream, words);
  capgraph::memcpy_async(stream, cell, reinterpret_cast<unsigned*>(value.get()) + Count - 1, 4);
  CHECK(cell.read() == Count);
}

}  // namespace

CUDA_TEST("queued steps each see their own DeviceValue, and set doesn't block") {
  capgraph::DeviceValue<unsigned> position;
  CapturedRegion region(test::without_warm_up());
  const auto step = [&] {
    region.run(stream, key(), [&] { test::absorb(stream, cell, position.get()); });
  };
  step();  // Allocates in mid-capture, and reads zero.
  position.set(stream, 0);
  test::Gate gate(stream);
  unsigned expected = 0;
  for (unsigned i = 0; i < 100; ++i) {
    position.set(stream, i);
    step();
    expected = test::fold(expected, i);
  }
  CHECK(cudaStreamQuery(stream) == cudaErrorNotReady);
  gate.open();
  CHECK(cell.read() == expected);
  CHECK(region.stats().replays == 100);
}

CUDA_TEST("a DeviceValue may be of any size, is taped, and keeps its address when moved") {
  check_value_of<16>(stream, cell);
  check_value_of<1000>(stream, cell);
  check_value_of<5000>(stream, cell);

  capgraph::DeviceValue<unsigned> value;
  CHECK(compare(5, [&](unsigned* cells, unsigned call) {
          value.set(stream, call);
          capgraph::launch(stream, {1, 1}, test::absorb_kernel, cells, value.get());
        }).taped_runs == 4);
  const unsigned* const address = value.get();
  const capgraph::DeviceValue<unsigned> moved = std::move(value);
  CHECK(moved.get() == address);
  CHECK_ERROR(value.get(), "moved from");  // NOLINT(bugprone-use-after-move)
}

CUDA_TEST("a DeviceValue that dies in the body lasts as long as its graph") {
  const auto body = [&](unsigned* cells, unsigned call) {
    // Large, so that freeing it unmaps it.
    const capgraph::DeviceValue<std::array<unsigned, 1 << 22>> local;
    auto* const word = reinterpret_cast<unsigned*>(local.get());
    capgraph::memset_async(stream, word, static_cast<int>(call), 4);
    capgraph::launch(stream, {1, 1}, test::absorb_kernel, cells, word);
  };
  CHECK(compare(5, body).launches == 4);
  CHECK(compare_keyed(5, [](unsigned) { return 1U; }, body).replays == 3);
  CHECK(compare_keyed(5, [](unsigned) { return 1U; }, body, test::verifying()).replays == 4);
}

CUDA_TEST("an op on the legacy stream sends a blocking stream's region to eager") {
  const test::Stream blocking(cudaStreamDefault);
  const test::Event event;
  CapturedRegion region;
  for (unsigned i = 0; i < 3; ++i) {
    region.run(blocking, [&] {
      capgraph::record_event(nullptr, event);
      test::mix(blocking, cell, i);
    });
  }
  CHECK(cell.read() == folded({0, 1, 2}));
  CHECK_CONTAINS(region.stats().last_reason, "legacy");
}

CUDA_TEST("a HostValue brings results back on every hit") {
  capgraph::HostValue<unsigned> written;
  capgraph::HostValue<unsigned> fetched;
  CapturedRegion region(test::without_warm_up());
  for (int i = 0; i < 3; ++i) {
    region.run(stream, key(), [&] {
      test::mix(stream, written.get(), 1);
      test::mix(stream, cell, 2);
      fetched.fetch(stream, cell);
    });
  }
  check(cudaStreamSynchronize(stream));
  CHECK(written.value() == folded({1, 1, 1}));
  CHECK(fetched.value() == folded({2, 2, 2}));
  CHECK(region.stats().replays == 2);
}

CUDA_TEST("uploads of temporaries, of changing sizes, are recorded and queue safely") {
  const capgraph::Stats stats = compare(200, [&](unsigned* cells, unsigned call) {
    if (call % 50 == 0) test::mix(stream, cells, 0);
    capgraph::launch(stream, {1, 1}, test::spin_kernel, 50);
    std::vector<unsigned> words(1 + (5 * call));
    for (const unsigned first : {call, 7 * call}) {
      std::iota(words.begin(), words.end(), first);
      capgraph::upload(stream, cells + 1, words.data(), 4 * words.size());
      test::absorb(stream, cells, cells + words.size());
    }
  });
  CHECK(stats.launches == 199);
  CHECK(stats.instantiations == 2);
}

CUDA_TEST("downloads arrive in stream order, and a keyed hit uploads what was recorded",
          "[no-verify]") {
  CapturedRegion region;
  const bool keyed = GENERATE(false, true);
  std::vector<unsigned> results;
  unsigned result = 0;
  for (unsigned call = 0; call < 4; ++call) {
    const auto body = [&] {
      capgraph::upload(stream, cell + 1, &call, 4);
      test::absorb(stream, cell, cell + 1);
      capgraph::download(stream, &result, cell, 4);
      capgraph::on_host(stream, [&] { results.push_back(result); });
    };
    keyed ? region.run(stream, key(), body) : region.run(stream, body);
  }
  check(cudaStreamSynchronize(stream));
  REQUIRE(results.size() == 4);
  CHECK(results[1] == 1);
  CHECK(results[3] == (keyed ? folded({0, 1, 1, 1}) : folded({0, 1, 2, 3})));
  CHECK(region.stats().launches == 3);
}

CUDA_TEST("staging buffers are used again") {
  const std::vector<unsigned> words(1 << 20);
  const test::Cells target(words.size());
  const auto body = [&] { capgraph::upload(stream, target, words.data(), 4 * words.size()); };
  CapturedRegion region;
  std::set<void*> buffers;
  for (int call = 0; call < 100; ++call) {
    body();
    region.run(stream, body);
    check(cudaStreamSynchronize(stream));
    buffers.insert(capgraph::capture(stream, body).nodes().front().copy().parms.srcPtr.ptr);
  }
  CHECK(buffers.size() < 20);
  CHECK(region.stats().updates == 98);
}

CUDA_TEST("upload and download refuse bad pointers") {
  unsigned word = 0;
  CHECK_ERROR(capgraph::upload(stream, cell, nullptr, 4), "null");
  CHECK_ERROR(capgraph::upload(stream, &word, cell, 4), "destination comes first");
  CHECK_ERROR(capgraph::download(stream, cell, &word, 4), "destination comes first");
  CHECK_ERROR(capgraph::record_event(stream, nullptr), "null");
}

CUDA_TEST("a host callback may be move-only, and what it throws becomes a warning") {
  CHECK(compare(3, [&](unsigned* cells, unsigned call) {
          capgraph::on_host(stream, [text = std::make_unique<std::string>("boom")] {
            throw std::runtime_error(*text);
          });
          test::mix(stream, cells, call);
        }).launches == 2);
  CHECK(log.lines().size() == 6);
  CHECK_CONTAINS(log.text(), "boom");
}

CUDA_TEST("an event from record_event orders work inside the body too") {
  const test::Stream side;
  const test::Event event;
  const test::Event done;
  const bool joins = GENERATE(true, false);
  const auto body = [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call + 1);
    capgraph::record_event(stream, event);
    check(cudaStreamWaitEvent(side, event, 0));
    test::absorb(side, cells + 1, cells);
    if (joins) test::order(side, stream, done);
  };
  capgraph::Options options;
  options.verify = GENERATE(false, true);
  CapturedRegion region(options);
  unsigned first = 0;
  unsigned second = 0;
  for (unsigned call = 0; call < 5; ++call) {
    region.run(stream, [&] { body(cell, call); });
    check(cudaEventSynchronize(event));
    first = test::fold(first, call + 1);
    second = test::fold(second, first);
    CHECK(cell.read(1) == second);
  }
  CHECK(region.stats().launches == (joins ? 4 : 0));
}

CUDA_TEST("an event from record_event can be waited for before a prepared graph's first launch") {
  const test::Event event;
  CapturedRegion region;
  const auto body = [&] {
    capgraph::launch(stream, {1, 1}, test::spin_kernel, 2000);
    capgraph::record_event(stream, event);
  };
  region.prepare(stream, key(), body);
  CHECK(cudaEventSynchronize(event) == cudaSuccess);
  region.run(stream, key(), body);
  CHECK(cudaEventSynchronize(event) == cudaSuccess);
  CHECK(region.stats().replays == 1);
}

CUDA_TEST("a value that dies in a conditional body doesn't cost the region its graph") {
  const test::Cells flag;
  flag.write({1});
  CHECK(compare(5, [&](unsigned* cells, unsigned call) {
          capgraph::if_then(stream, flag.as_int(), [&](cudaStream_t on) {
            capgraph::DeviceValue<unsigned> local;
            local.set(on, call + 1);
            test::absorb(on, cells, local.get());
          });
        }).launches == 4);
}

CUDA_TEST("events from record_event can be timed outside the region") {
  const test::Event start(cudaEventDefault);
  const test::Event stop(cudaEventDefault);
  CapturedRegion region;
  for (int call = 0; call < 3; ++call) {
    region.run(stream, key(), [&] {
      capgraph::record_event(stream, start);
      capgraph::launch(stream, {1, 1}, test::spin_kernel, 2000);
      capgraph::record_event(stream, stop);
    });
    float milliseconds = 0;
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds > 1);
  }
  CHECK(region.stats().replays == 1);
}

CUDA_TEST("keep_alive holds a resource past its last launch, and releases it where CUDA works") {
  const bool recorded = GENERATE(false, true);
  const auto freed = std::make_shared<std::atomic<int>>(-1);
  void* memory = nullptr;
  check(cudaMalloc(&memory, 4));
  std::shared_ptr<void> resource(memory, [freed](void* address) { *freed = cudaFree(address); });
  const auto body = [&] {
    capgraph::launch(stream, {1, 1}, test::mix_kernel, static_cast<unsigned*>(memory), 1);
    capgraph::keep_alive(stream, resource);
  };
  test::mix(stream, cell, 0);
  CapturedRegion region(test::without_warm_up());
  test::Gate gate(stream);
  recorded ? region.run(stream, body) : body();
  resource.reset();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  CHECK(*freed == -1);
  gate.open();
  check(cudaStreamSynchronize(stream));
  if (recorded) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    CHECK(*freed == -1);
    region.reset();
  }
  CHECK(test::eventually([&] { return *freed == cudaSuccess; }));
}
