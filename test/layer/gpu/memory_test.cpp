// Each kind of memory, under held launches, memsets and copies.

#include "layer/support/layer_rig.hpp"

#include <algorithm>
#include <cstring>

using test::after_chain;
using test::count_cuts;
using test::launch_chain;

LAYER_TEST("an executable's memsets and copies don't keep freed memory allocated") {
  constexpr std::size_t bytes = std::size_t{1} << 30U;
  const auto free_bytes = [] {
    std::size_t free = 0;
    std::size_t total = 0;
    MUST(cudaMemGetInfo(&free, &total));
    return free;
  };
  capgraph::CapturedRegion region;
  std::size_t most_returned = 0;
  for (unsigned call = 0; call < 4; ++call) {
    void* large = nullptr;
    MUST(cudaMalloc(&large, bytes));
    region.run(stream, [&] {
      launch_chain(stream, cell, 3 + call);  // So that no executable is patched to other memory.
      MUST(cudaMemsetAsync(large, 0, 4, stream));
      MUST(cudaMemcpyAsync(cell, large, 4, cudaMemcpyDefault, stream));
    });
    const std::size_t before = free_bytes();
    MUST(cudaFree(large));
    most_returned = std::max(most_returned, std::max(free_bytes(), before) - before);
  }
  CHECK(most_returned > bytes / 2);
  CHECK(count_cuts(region.stats(), "cudaMemsetAsync") +
            count_cuts(region.stats(), "cudaMemcpyAsync") ==
        0);
}

LAYER_TEST("held memsets and copies are patched between any sizes and alignments") {
  constexpr std::size_t half = std::size_t{1} << 21U;
  const test::Cells words(half / 2);
  char* const target = reinterpret_cast<char*>(words.get());
  std::vector<unsigned char> expected(2 * half);
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 240; ++call) {
    const std::size_t size = call / 2;  // Each twice, since an update can spoil the one after it.
    const std::size_t from = size * 7 % 33;
    const std::size_t to = half + (size * 5 % 17);
    const std::size_t bytes = (std::size_t{1} << (size * 5 % 21)) + (size % 7);
    region.run(stream, [&] {
      launch_chain(stream, cell, 2);
      MUST(cudaMemsetAsync(target + from, static_cast<int>(call), bytes, stream));
      MUST(cudaMemcpyAsync(target + to, target, bytes, cudaMemcpyDeviceToDevice, stream));
    });
    std::fill_n(&expected[from], bytes, call);
    std::copy_n(expected.begin(), bytes, &expected[to]);
    REQUIRE(std::memcmp(words.read_all().data(), expected.data(), expected.size()) == 0);
  }
  CHECK(region.stats().patched_nodes > 100);
}

LAYER_TEST(
    "managed, pinned and pooled memory are right after a wait, and their memsets aren't held") {
  unsigned* managed = nullptr;
  unsigned* pinned = nullptr;
  unsigned* pooled = nullptr;
  MUST(cudaMallocManaged(&managed, 4));
  MUST(cudaMallocHost(&pinned, 4));
  MUST(cudaMallocAsync(&pooled, 4, stream));
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 6; ++call) {
    region.run(stream, [&] {
      for (unsigned* memory : {managed, pinned, pooled}) {
        launch_chain(stream, cell, 2);
        MUST(cudaMemsetAsync(memory, 0, 4, stream));
        launch_chain(stream, memory, 5, call);
      }
      CHECK(test::read_on(stream, pooled) == after_chain(0, 5, call));
      CHECK(*managed == after_chain(0, 5, call));
      CHECK(*pinned == after_chain(0, 5, call));
    });
  }
  CHECK(count_cuts(region.stats(), "cudaMemsetAsync") == 6 * 3);
  CHECK(region.stats().launches_in_graphs >= 5 * 21);
  MUST(cudaFreeAsync(pooled, stream));
  MUST(cudaFreeHost(pinned));
  MUST(cudaFree(managed));
}
