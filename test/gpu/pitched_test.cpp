// Copies and memsets of several rows, which the driver's updates refuse.

#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

using capgraph::Stats;
using test::check;

namespace {

/// Words that all differ.
test::Cells numbered(std::size_t count) {
  std::vector<unsigned> words(count);
  for (unsigned i = 0; i < count; ++i) words[i] = (i + 1) * 0x9e3779b9U;
  const test::Cells cells(count);
  cells.write(words);
  return cells;
}

char* bytes_of(unsigned* words) { return reinterpret_cast<char*>(words); }

}  // namespace

CUDA_TEST("2-D copies and memsets update, whatever their alignment and dimensions") {
  const test::Cells source = numbered(4096);
  const std::size_t unit = GENERATE(1, 4, 16);
  const Stats stats = compare(13, [&](unsigned* cells, unsigned call) {
    char* const to = bytes_of(cells) + (std::size_t{304} * call) + (unit * (call % 2));
    check(cudaMemset2DAsync(to, 48 + unit, static_cast<int>(call) + 1, 17 + call, 2 + (call % 3),
                            stream));
    check(cudaMemcpy2DAsync(to + unit, 48, bytes_of(source) + (unit * call), 64 + unit,
                            1 + (3 * call), 4 - (call % 3), cudaMemcpyDefault, stream));
    test::absorb(stream, cells + cell_count - 1, cells + (std::size_t{76} * call) + 4);
  });
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 11);
}

CUDA_TEST("3-D copies update, with offsets on both sides") {
  const test::Cells source = numbered(4096);
  const Stats stats = compare(8, [&](unsigned* cells, unsigned call) {
    cudaMemcpy3DParms copy{};
    copy.srcPtr = {source.get(), 96, 96, 9};
    copy.srcPos = {call, call % 3, call % 4};
    copy.dstPtr = {cells + (std::size_t{128} * call), 32, 32, 4};
    copy.dstPos = {call % 5, call % 2, call % 2};
    copy.extent = {20 + call, 1 + (call % 3), 2 + (call % 2)};
    copy.kind = cudaMemcpyDeviceToDevice;
    check(cudaMemcpy3DAsync(&copy, stream));
  });
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 6);
}

CUDA_TEST("a 2-D copy is whole when it has very long rows, or very many") {
  constexpr std::size_t words = std::size_t{1} << 24U;
  const test::Cells source = numbered(words);
  capgraph::CapturedRegion region(test::without_warm_up());
  for (const std::size_t row : {words / 2, words / 4, std::size_t{1000}, std::size_t{3}}) {
    const test::Cells eager(words);
    const test::Cells recorded(words);
    const auto copy = [&](unsigned* to) {
      check(cudaMemcpy2DAsync(to, 4 * row, source, 4 * row, (4 * row) - 3, words / row,
                              cudaMemcpyDefault, stream));
    };
    copy(eager);
    region.run(stream, [&] { copy(recorded); });
    CHECK((eager.read_all() == recorded.read_all()));
  }
  CHECK(region.stats().updates == 3);
}

CUDA_TEST("2-D copies update through pinned memory, scratch memory and forks") {
  const test::Cells source = numbered(4096);
  void* pinned = nullptr;
  check(cudaMallocHost(&pinned, 4096));
  const bool scratch = GENERATE(false, true);
  const Stats stats = compare(8, [&](unsigned* cells, unsigned call) {
    void* between = pinned;
    if (scratch) check(cudaMallocAsync(&between, 4096, stream));
    check(cudaMemcpy2DAsync(between, 32, source + call, 64, 32, 4, cudaMemcpyDefault, stream));
    capgraph::parallel(stream, 2, [&](cudaStream_t lane, int index) {
      unsigned* const to = cells + (std::size_t{128} * call) + (index == 0 ? 0 : 64);
      check(cudaMemcpy2DAsync(to, 48, between, 32, 24, 2 + (call % 3), cudaMemcpyDefault, lane));
      capgraph::LaunchConfig config(2, 1);
      if (test::has_clusters()) config.cluster(1 + index);
      capgraph::launch(lane, config, test::launch_probe_kernel, to, call);
    });
    if (scratch) check(cudaFreeAsync(between, stream));
  });
  CHECK(stats.instantiations == 1);
  CHECK(stats.updates == 6);
  check(cudaFreeHost(pinned));
}

CUDA_TEST("a 2-D copy to an array is instantiated each time") {
  const test::Cells source = numbered(4096);
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned>();
  check(cudaMallocArray(&array, &format, 4, 2));
  const Stats stats = compare(5, [&](unsigned* cells, unsigned call) {
    check(
        cudaMemcpy2DToArrayAsync(array, 0, 0, source + call, 64, 16, 2, cudaMemcpyDefault, stream));
    check(cudaMemcpy2DFromArrayAsync(cells + (std::size_t{8} * call), 16, array, 0, 0, 16, 2,
                                     cudaMemcpyDefault, stream));
  });
  CHECK(stats.instantiations == 4);
  CHECK(stats.launches == 4);
  check(cudaFreeArray(array));
}
