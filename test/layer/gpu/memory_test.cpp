// Each kind of memory, under held launches and memsets.

#include "layer/support/layer_rig.hpp"

#include <algorithm>
#include <cstring>

using test::after_chain;
using test::count_cuts;
using test::launch_chain;

LAYER_TEST("an executable's memset doesn't keep freed memory allocated") {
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
      MUST(cudaMemsetAsync(large, 0, bytes, stream));
    });
    const std::size_t before = free_bytes();
    MUST(cudaFree(large));
    most_returned = std::max(most_returned, std::max(free_bytes(), before) - before);
  }
  CHECK(most_returned > bytes / 2);
  CHECK(count_cuts(region.stats(), "cudaMemsetAsync") == 0);
}

LAYER_TEST("a held memset is patched between any sizes and alignments") {
  constexpr std::size_t words = 1 << 20;
  const test::Cells target(words);
  std::vector<unsigned char> expected(words * 4);
  capgraph::CapturedRegion region;
  for (unsigned call = 0; call < 120; ++call) {
    const std::size_t offset = call * 7 % 33;
    const std::size_t bytes = (std::size_t{1} << (call * 5 % 22)) + (call % 7);
    for (const unsigned value : {call, call + 128}) {
      region.run(stream, [&] {
        launch_chain(stream, cell, 2);
        MUST(cudaMemsetAsync(reinterpret_cast<char*>(target.get()) + offset,
                             static_cast<int>(value), bytes, stream));
      });
    }
    std::fill_n(&expected[offset], bytes, call + 128);
    REQUIRE(std::memcmp(target.read_all().data(), expected.data(), expected.size()) == 0);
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
