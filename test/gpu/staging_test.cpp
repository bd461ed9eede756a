// How much pinned memory `upload` and `download` use, and when they need none.

#include "support/driver_patch.hpp"
#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

using capgraph::CapturedRegion;
using test::check;

namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20U;

class LargeTransfer : public test::Rig {
 public:
  LargeTransfer() { std::iota(words.begin(), words.end(), 1U); }

  static constexpr std::size_t bytes = (80 * megabyte) + 12;
  std::vector<unsigned> words = std::vector<unsigned>(bytes / sizeof(unsigned));
  test::Cells device{words.size()};
  std::size_t newly_pinned = 0;

 private:
  test::DriverPatch<&capgraph::detail::Driver::mem_host_alloc> counting_{
      [this](void** memory, std::size_t size, unsigned flags) {
        newly_pinned += size;
        return counting_.real(memory, size, flags);
      }};
};

bool is_pinned(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address));
  return attributes.type == cudaMemoryTypeHost;
}

}  // namespace

CUDA_TEST("a download to pinned memory is a plain copy, which the tape takes") {
  const capgraph::HostValue<unsigned> pinned;
  const auto body = [&] {
    capgraph::launch(stream, {1, 1}, test::add_kernel, cell.as_int(), 1);
    capgraph::download(stream, pinned.get(), cell, sizeof(unsigned));
  };
  CHECK(capgraph::capture(stream, body).nodes().size() == 2);
  CapturedRegion region;
  for (unsigned call = 1; call <= 4; ++call) {
    region.run(stream, body);
    check(cudaStreamSynchronize(stream));
    CHECK(pinned.value() == call);
  }
  CHECK(region.stats().taped_runs == 3);
}

CUDA_TEST("a download to a buffer that is only partly pinned is staged") {
  std::vector<unsigned> host(16384);
  const test::Cells source(host.size());
  source.write(std::vector<unsigned>(host.size(), 7));
  check(cudaHostRegister(host.data(), 4096, cudaHostRegisterDefault));
  capgraph::download(stream, host.data(), source, host.size() * sizeof(unsigned));
  check(cudaStreamSynchronize(stream));
  check(cudaHostUnregister(host.data()));
  CHECK(host == source.read_all());
}

TEST_CASE_METHOD(LargeTransfer, "a large download goes through one small buffer") {
  device.write(words);
  std::vector<unsigned> host(words.size());
  CapturedRegion region;
  for (int call = 0; call < 3; ++call) {
    std::fill(host.begin(), host.end(), 0);
    region.run(stream, [&] { capgraph::download(stream, host.data(), device, bytes); });
    check(cudaStreamSynchronize(stream));
    CHECK((host == words));
  }
  CHECK(region.stats().updates == 1);
  CHECK(newly_pinned <= 48 * megabyte);
}

TEST_CASE_METHOD(LargeTransfer, "an upload that no graph could keep is never staged whole") {
  const test::MemoryLimit limit(bytes - 1);
  CapturedRegion region;
  for (unsigned call = 1; call <= 3; ++call) {
    words.back() = call;
    region.run(stream, [&] { capgraph::upload(stream, device, words.data(), bytes); });
    words.back() = 0;
    std::vector<unsigned> arrived = device.read_all();
    CHECK(std::exchange(arrived.back(), 0) == call);
    CHECK((arrived == words));
  }
  CHECK(newly_pinned <= 24 * megabyte);
  CHECK(region.stats().eager_runs == 3);
  CHECK_CONTAINS(log.text(), "the body uploads more");
}

TEST_CASE_METHOD(LargeTransfer, "a graph's staging counts as its memory, and is given back") {
  const auto body = [&] { capgraph::upload(stream, device, words.data(), bytes); };
  const void* const staging =
      capgraph::capture(stream, body).nodes().front().copy().parms.srcPtr.ptr;
  CHECK(is_pinned(staging));
  CHECK(newly_pinned < bytes + (bytes / 8));
  CHECK(test::eventually([&] { return !is_pinned(staging); }));

  CapturedRegion region(test::without_warm_up());
  region.run(stream, body);
  CHECK(region.stats().cached_bytes > bytes);
  CHECK((device.read_all() == words));
}

CUDA_TEST("uploads behind a busy stream don't pin ever more memory", "[no-sanitizer]") {
  constexpr std::size_t words = 8 << 20;
  const test::Cells device(words);
  std::vector<unsigned> host(words);
  test::Gate gate(stream);
  std::atomic<unsigned> queued{0};
  std::thread uploader([&] {
    check(cudaSetDevice(0));
    for (; queued < 20; ++queued) {
      host.back() = queued;
      capgraph::upload(stream, device, host.data(), words * 4);
    }
  });
  CHECK(test::eventually([&] { return queued >= 9; }));
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  CHECK(queued <= 11);
  gate.open();
  uploader.join();
  CHECK(device.read(words - 1) == 19);
}
