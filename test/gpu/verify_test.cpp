#include "support/driver_function.hpp"
#include "support/gpu_kernels.hpp"
#include "support/rig.hpp"

#include <cuda.h>

#include <cstring>

namespace {

class Verified : public test::Rig {
 public:
  void run(const std::function<void()>& body) { region.run(stream, capgraph::key(), body); }

  void launch_padded(const test::Padded& arguments) const {
    capgraph::launch(stream, {1, 1}, test::padded_kernel, arguments);
  }

  static test::Padded with_garbage(int garbage, unsigned* target, unsigned value) {
    test::Padded arguments;
    std::memset(&arguments, garbage, sizeof arguments);
    arguments.tag = 0;
    arguments.cell = target;
    arguments.value = value;
    return arguments;
  }

  capgraph::CapturedRegion region{test::verifying()};
};

}  // namespace

TEST_CASE_METHOD(Verified, "padding that is left uninitialised in the body raises no alarm") {
  for (int i = 0; i < 4; ++i) {
    run([&] {
      test::Padded arguments;
      arguments.tag = 0;
      arguments.cell = cell;
      arguments.value = 2;
      launch_padded(arguments);
    });
  }
  CHECK(cell.read() == test::folded({2, 2, 2, 2}));
  CHECK(region.stats().replays == 3);
  CHECK(log.lines().empty());
}

TEST_CASE_METHOD(Verified, "garbage in padding from outside the body never throws") {
  for (int i = 0; i < 4; ++i) {
    const test::Padded arguments = with_garbage(60 + i, cell, 2);
    run([&] { launch_padded(arguments); });
  }
  CHECK(cell.read() == test::folded({2, 2, 2, 2}));
  CHECK(region.stats().launches == 4);
  CHECK(log.lines().size() == 1);
  CHECK_CONTAINS(log.text(), "may be padding");
}

TEST_CASE_METHOD(Verified, "a changed field of a struct is caught") {
  run([&] { launch_padded(with_garbage(0, cell, 2)); });
  CHECK_ERROR(run([&] { launch_padded(with_garbage(0, cell, 3)); }),
              "argument 0 of node 0 (kernel test::padded_kernel)");
  CHECK_ERROR(run([&] { launch_padded(with_garbage(0, cell + 64, 2)); }), "argument 0");
}

TEST_CASE_METHOD(Verified, "the library's own nodes verify, and a stale upload is caught") {
  unsigned result = 0;
  const auto step = [&](unsigned value) {
    run([&] {
      capgraph::upload(stream, cell + 1, &value, 4);
      capgraph::while_loop(
          stream, cell.as_int() + 1, [&](cudaStream_t inner) { test::mix(inner, cell, 1); }, 2);
      capgraph::download(stream, &result, cell, 4);
      capgraph::on_host(stream, [] {});
    });
  };
  for (int i = 0; i < 3; ++i) step(1);
  test::check(cudaStreamSynchronize(stream));
  CHECK(result == test::folded({1, 1, 1, 1, 1, 1}));
  CHECK(region.stats().replays == 2);
  CHECK_ERROR(step(2), "uploaded data of node 0");
}

CUDA_TEST("the report points out a region that records for long while its stream is idle") {
  capgraph::Options options;
  options.tape = false;
  capgraph::CapturedRegion region(options);
  CHECK(capgraph::report().find("stream is idle") == std::string::npos);
  for (unsigned call = 0; call < 20; ++call) {
    region.run(stream, [&] { chain(cell, 2000, call); });
    test::check(cudaStreamSynchronize(stream));
  }
  CHECK_CONTAINS(capgraph::report(), "stream is idle");
}

TEST_CASE_METHOD(Verified, "a changed stream memory operation is caught") {
  const auto write = [&](unsigned index, unsigned value) {
    run([&] {
      const auto address = reinterpret_cast<CUdeviceptr>(cell + index);
      DRIVER_FUNCTION(cuStreamWriteValue32_v2)(stream, address, value, 0);
      DRIVER_FUNCTION(cuStreamWaitValue32_v2)(stream, address, 1, CU_STREAM_WAIT_VALUE_GEQ);
    });
  };
  for (int i = 0; i < 3; ++i) write(0, 5);
  CHECK(region.stats().replays == 2);
  CHECK_ERROR(write(0, 6), "value of node 0 (batch memory operation)");
  CHECK_ERROR(write(1, 5), "address of node 0");
  CHECK(cell.read() == 5);
}
