#include "layer/support/trip_rig.hpp"

#include "common/clock_interface.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <utility>

namespace test {
namespace {

const capgraph::detail::LayerInterface& layer() {
  return *capgraph::detail::capgraph_layer_interface(capgraph::detail::layer_interface_version);
}

}  // namespace

Counted::Counted() { layer().begin(&scope_); }
void Counted::end() { layer().end(&scope_); }

std::uint64_t Counted::take(Count count) {
  // Opening a scope brings the counts up to date.
  capgraph::detail::LayerScope inner;
  layer().begin(&inner);
  layer().end(&inner);
  const std::uint64_t all = scope_.tally[count];
  return all - std::exchange(taken_[count], all);
}

void TripRig::settle(cudaStream_t on) {
  MUST(cudaDeviceSynchronize());
  for (int pass = 0; pass < 20; ++pass) {
    advance(2, on);
    REQUIRE(read_on(on, cell) == expected);
  }
  for (const Count count : {Count::joined_transfers, Count::polled_waits, Count::skipped_waits}) {
    static_cast<void>(counted.take(count));
  }
}

void TripRig::advance(unsigned launches, cudaStream_t on) {
  launch_chain(on, cell, launches);
  expected = after_chain(expected, launches);
}

bool skips_waits() { return capgraph_watch_clock != nullptr; }

unsigned read_back(const unsigned* cell) {
  unsigned value = 0;
  MUST(cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

void upload(unsigned* cell, unsigned value) {
  MUST(cudaMemcpy(cell, &value, sizeof value, cudaMemcpyHostToDevice));
}

ChildRun pass_trip_tests(const std::string& which, bool skip_waits,
                         const std::string& environment) {
  if (skip_waits) skip_without_sender();
  Dl_info layer_file{};
  dladdr(&layer(), &layer_file);
  const std::string clock =
      std::filesystem::path(layer_file.dli_fname).replace_filename(CAPGRAPH_CLOCK_FILE);
  const std::string preload = "ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD='" + clock + "' ";
  ChildRun run = run_child(which, (skip_waits ? preload : "") + environment);
  INFO(run.output);
  CHECK(run.status == 0);
  CHECK(run.output.find("tally 0") == std::string::npos);
  return run;
}

}  // namespace test
