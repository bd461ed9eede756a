#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <deque>
#include <future>
#include <random>

using capgraph::Stats;
using test::check;
using test::mix;

namespace {

unsigned* allocate(cudaStream_t stream, std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, bytes, stream));
  return static_cast<unsigned*>(memory);
}

std::shared_ptr<unsigned> pinned(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(unsigned)));
  return {static_cast<unsigned*>(memory), cudaFreeHost};
}

/// Runs bodies that allocate, and frees a quarter of the allocations later, in a body or not.
/// @returns whether each held what was put into it.
bool churn_allocations(unsigned seed, unsigned* cell,
                       const std::function<void(cudaStream_t, const std::function<void()>&)>& run) {
  const test::Stream stream;
  std::mt19937 random(seed);
  std::deque<std::pair<unsigned*, unsigned>> kept;
  unsigned expected = 0;
  for (unsigned call = 0; call < 300 || !kept.empty(); ++call) {
    unsigned* oldest = nullptr;
    if (kept.size() > 6 || call >= 300) {
      oldest = kept.front().first;
      test::absorb(stream, cell, oldest);
      expected = test::fold(expected, kept.front().second);
      kept.pop_front();
      if (random() % 2 == 0) check(cudaFreeAsync(std::exchange(oldest, nullptr), stream));
    }
    const bool keep = call < 300 && random() % 4 == 0;
    const std::size_t bytes = random() % 2 == 0 ? 4096 : 1U << 22U;
    unsigned* memory = nullptr;
    run(stream, [&] {
      if (oldest != nullptr) check(cudaFreeAsync(oldest, stream));
      memory = allocate(stream, bytes);
      check(cudaMemsetAsync(memory, 0, 4, stream));
      mix(stream, memory, call);
      capgraph::launch(stream, {1, 1}, test::spin_kernel, 100);
      test::absorb(stream, cell, memory);
      if (!keep) check(cudaFreeAsync(memory, stream));
    });
    expected = test::fold(expected, call);
    if (keep) kept.emplace_back(memory, call);
    if (random() % 8 == 0) check(cudaStreamSynchronize(stream));
  }
  unsigned result = 0;
  check(cudaMemcpyAsync(&result, cell, 4, cudaMemcpyDefault, stream));
  check(cudaStreamSynchronize(stream));
  return result == expected;
}

std::uint64_t graph_memory_in_use() {
  std::uint64_t bytes = 0;
  check(cudaDeviceSynchronize());
  capgraph::reset_all();
  check(cudaDeviceGraphMemTrim(0));
  check(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &bytes));
  return bytes;
}

capgraph::Graph allocating(cudaStream_t stream, unsigned*& memory) {
  return capgraph::capture(stream, [&] { memory = allocate(stream, 4); });
}

}  // namespace

CUDA_TEST("scratch allocations update, with memsets and copies, and at changing sizes") {
  const auto body = [&](unsigned* cells, unsigned call) {
    capgraph::launch(stream, {1, 1}, test::mix_kernel, cells, call);
    unsigned* const scratch = allocate(stream, std::size_t{4096} << (call % 12));
    auto* const bytes = reinterpret_cast<unsigned char*>(scratch);
    check(cudaMemsetAsync(scratch, 1, 4096, stream));
    check(cudaMemsetAsync(bytes + (call % 5), static_cast<int>(call), 100 + (37 * call), stream));
    check(cudaMemset2DAsync(bytes + 2048, 64, 7, 19 + call, 2 + call, stream));
    mix(stream, scratch + 1, call);
    check(cudaMemcpyAsync(cells + 1, scratch, 4000, cudaMemcpyDefault, stream));
    for (const unsigned at : {1U, 2U, 26 + (9 * call), 513 + (16 * call)}) {
      test::absorb(stream, cells, cells + at);
    }
    check(cudaFreeAsync(scratch, stream));
  };
  const Stats stats = compare(20, body);
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 18);

  capgraph::Options verifying;
  verifying.verify = GENERATE(false, true);
  CHECK(compare_keyed(10, [](unsigned call) { return call % 2; }, body, verifying).replays == 6);
}

CUDA_TEST("an allocation that outlives the body is new on every call") {
  capgraph::CapturedRegion region;
  std::vector<unsigned*> results;
  const bool keyed = GENERATE(false, true);
  enum class Neighbour { none, gone, idle, in_flight };
  const Neighbour neighbour =
      GENERATE(Neighbour::none, Neighbour::gone, Neighbour::idle, Neighbour::in_flight);
  CAPTURE(neighbour);
  capgraph::CapturedRegion with_scratch;
  for (unsigned call = 0; call < 100; ++call) {
    for (int i = 0; i < 3 && neighbour != Neighbour::none && call < 8; ++i) {
      with_scratch.run(stream, [&] {
        unsigned* const scratch = allocate(stream, 4096);
        capgraph::launch(stream, {1, 1}, test::spin_kernel, 300);
        check(cudaMemsetAsync(scratch, 0xff, 4096, stream));
        check(cudaFreeAsync(scratch, stream));
      });
    }
    if (neighbour != Neighbour::in_flight) check(cudaStreamSynchronize(stream));
    if (neighbour == Neighbour::gone) with_scratch.reset();
    unsigned* result = nullptr;
    const auto body = [&] {
      result = allocate(stream, 4);
      check(cudaMemsetAsync(result, 0, 4, stream));
      mix(stream, result, call);
    };
    keyed ? region.run(stream, capgraph::key(), body) : region.run(stream, body);
    results.push_back(result);
  }
  for (unsigned call = 0; call < results.size(); ++call) {
    test::absorb(stream, cell + call, results[call]);
    check(cudaFreeAsync(results[call], stream));
  }
  for (unsigned call = 0; call < results.size(); ++call) {
    CAPTURE(keyed, static_cast<void*>(results[call]));
    CHECK(cell.read(call) == call);
  }
  CHECK(region.stats().launches > 0);
  CHECK(region.stats().cached_graphs == 0);
  CHECK_CONTAINS(log.text(), "outlives the body");
}

CUDA_TEST("allocations that outlive their graphs keep their memory while others come and go",
          "[no-sanitizer]") {
  const std::uint64_t before = graph_memory_in_use();
  capgraph::Options options = test::without_warm_up();
  options.max_backoff = 0;
  capgraph::CapturedRegion region(options);
  const test::MemoryLimit room_for_all(SIZE_MAX);
  const bool in_region = GENERATE(true, false);
  const auto run = [&](cudaStream_t on, const std::function<void()>& body) {
    in_region ? region.run(on, body) : capgraph::capture(on, body).instantiate().launch(on);
  };
  std::vector<std::future<bool>> threads;
  for (const unsigned seed : {0U, 1U, 2U}) {
    threads.push_back(std::async(std::launch::async, churn_allocations, seed, cell + seed, run));
  }
  for (std::future<bool>& intact : threads) CHECK(intact.get());
  CHECK(region.stats().eager_runs == 0);
  CHECK((region.stats().launches >= 900) == in_region);
  CHECK(graph_memory_in_use() == before);
}

CUDA_TEST("an executable lasts until its allocation is freed, and takes no update until then") {
  auto resource = std::make_shared<int>();
  const std::weak_ptr<int> watch = resource;
  unsigned* memory = nullptr;
  capgraph::capture(stream,
                    [&] {
                      memory = allocate(stream, 4);
                      capgraph::keep_alive(stream, std::move(resource));
                    })
      .instantiate()
      .launch(stream);
  check(cudaStreamSynchronize(stream));
  capgraph::reset_all();
  CHECK_FALSE(watch.expired());
  check(cudaFreeAsync(memory, stream));
  capgraph::reset_all();
  CHECK(test::eventually([&] { return watch.expired(); }));

  unsigned* next = nullptr;
  capgraph::GraphExec exec = allocating(stream, memory).instantiate();
  for (int round = 0; round < 2; ++round) {
    exec.launch(stream);
    const capgraph::Graph graph = allocating(stream, next);
    CHECK_ERROR(exec.update(graph), "is not yet freed");
    check(cudaFreeAsync(std::exchange(memory, next), stream));
    CHECK(exec.try_update(graph));
  }
}

CUDA_TEST("memory from before the body is freed, even if the body clears the error") {
  const bool clears = test::driver_names_calls() && GENERATE(false, true);
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  const auto in_use = [&] {
    std::uint64_t bytes = 0;
    check(cudaDeviceSynchronize());
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
    return bytes;
  };
  const std::uint64_t before = in_use();
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 4; ++call) {
    unsigned* const input = allocate(stream, 1024);
    region.run(stream, [&] {
      mix(stream, cell, call);
      cudaFreeAsync(input, stream);
      if (clears) cudaGetLastError();
    });
  }
  CHECK(in_use() == before);
  CHECK(cell.read() == test::folded({0, 1, 2, 3}));
  CHECK(region.stats().launches == 0);
}

CUDA_TEST("pinned and managed memory are recorded, but not a copy between host buffers") {
  const std::shared_ptr<unsigned> host = pinned(64);
  void* managed = nullptr;
  check(cudaMallocManaged(&managed, 64));
  for (unsigned i = 0; i < 32; ++i) host.get()[i] = i + 1;
  CHECK(compare(6, [&](unsigned* cells, unsigned call) {
          capgraph::memcpy_async(stream, managed, host.get() + call, 4);
          capgraph::memcpy_async(stream, cells + call, managed, 4);
          capgraph::memcpy_async(stream, host.get() + 40, cells, 4);
        }).taped_runs == 5);
  CHECK(compare(6, [&](unsigned* cells, unsigned call) {
          check(
              cudaMemcpyAsync(host.get() + 41, host.get() + call, 4, cudaMemcpyHostToHost, stream));
          mix(stream, cells, host.get()[41]);
        }).launches == 0);
  check(cudaFree(managed));
}

CUDA_TEST("managed memory that a copy's kind calls the host's counts as pageable") {
  void* memory = nullptr;
  check(cudaMallocManaged(&memory, 64));
  const std::shared_ptr<unsigned> managed(static_cast<unsigned*>(memory), cudaFree);
  const cudaMemcpyKind kind = GENERATE(cudaMemcpyHostToHost, cudaMemcpyDeviceToHost);
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    mix(stream, cells, call + 1);
    check(cudaMemcpyAsync(managed.get(), cells, 4, kind, stream));
    mix(stream, cells + 1, *managed);
  });
  CHECK(stats.launches == 0);
  CHECK_CONTAINS(stats.last_reason, "managed");
}

CUDA_TEST("pageable memory is noticed in 2-D and 3-D copies, and in a child graph") {
  const int form = GENERATE(0, 1, 2);
  const Stats stats = compare(4, [&](unsigned* cells, unsigned call) {
    std::vector<unsigned> rows(8, call + 1);
    unsigned* const to = cells + (16 * call);
    if (form == 0) {
      check(cudaMemcpy2DAsync(to, 16, rows.data(), 8, 8, 4, cudaMemcpyHostToDevice, stream));
    } else if (form == 1 || !capgraph::is_capturing(stream)) {
      const cudaMemcpy3DParms copy{nullptr,         {},        {rows.data(), 8, 8, 2}, nullptr, {},
                                   {to, 16, 16, 2}, {8, 2, 2}, cudaMemcpyDefault};
      check(cudaMemcpy3DAsync(&copy, stream));
    } else {
      capgraph::Graph child = capgraph::Graph::create();
      child.add(capgraph::CopyParams(to, rows.data(), 8));
      // Nothing follows it, and the region drops the recording, so it needn't be linked in.
      cudaStreamCaptureStatus status{};
      cudaGraph_t recording = nullptr;
      cudaGraphNode_t node = nullptr;
      check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &recording));
      check(cudaGraphAddChildGraphNode(&node, recording, nullptr, 0, child.get()));
    }
    rows.assign(8, 0);
  });
  CHECK_CONTAINS(stats.last_reason, "pageable");
}

CUDA_TEST("a taped copy follows its buffer when that is freed and allocated again") {
  capgraph::CapturedRegion region;
  for (unsigned call = 1; call <= 5; ++call) {
    const test::Cells source(1 << 20);
    source.write({call});
    region.run(stream, [&] { capgraph::memcpy_async(stream, cell, source, 4); });
    CHECK(cell.read() == call);
  }
  CHECK(region.stats().patched_nodes == 3);
}

CUDA_TEST("launches in flight keep their own arguments and callbacks") {
  capgraph::Options options = test::without_warm_up();
  options.tape = GENERATE(false, true);
  capgraph::CapturedRegion region(options);
  std::vector<unsigned> order;
  unsigned expected = 0;
  capgraph::launch(stream, {1, 1}, test::spin_kernel, 20000);
  for (unsigned call = 0; call < 50; ++call) {
    region.run(stream, [&] {
      capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, call);
      if (!options.tape) capgraph::on_host(stream, [&order, call] { order.push_back(call); });
    });
    expected = test::fold(expected, call);
  }
  CHECK(region.stats().updates == 49);
  region.reset();
  CHECK(cell.read() == expected);
  for (unsigned call = 0; call < order.size(); ++call) CHECK(order[call] == call);
  CHECK(order.size() == (options.tape ? 0 : 50));
}

CUDA_TEST("keyed hits and taped calls allocate nothing on the heap", "[no-verify]") {
  capgraph::CapturedRegion region;
  const std::string name(100, 'x');
  std::size_t before = 0;
  for (unsigned call = 0; call < 20; ++call) {
    if (call == 10) before = test::allocation_count();
    region.run(stream, capgraph::key(1, name, cell.get()), [&] { mix(stream, cell, 1); });
    region.run(stream, [&] {
      capgraph::launch(stream, {1, 1}, test::mix_kernel, cell, call);
      capgraph::memset_async(stream, cell + 1, static_cast<int>(call), 4);
    });
  }
  const std::size_t after = test::allocation_count();
  CHECK(after == before);
  CHECK(region.stats().replays == 18);
  CHECK(region.stats().taped_runs == 19);
}

CUDA_TEST("a key takes a const char* to device memory as an address") {
  const auto* const bytes = reinterpret_cast<const char*>(cell.get());
  CHECK(capgraph::key(bytes) == capgraph::key(bytes));
  CHECK(capgraph::key(bytes) != capgraph::key(bytes + 1));
  CHECK(capgraph::key(bytes) != capgraph::key(""));
  CHECK(capgraph::key(std::string("name").c_str()) == capgraph::key("name"));
}
