#pragma once

#include "common/layer_interface.hpp"
#include "layer/support/layer_rig.hpp"

/// A hidden test of transfers and waits that the layer does itself. What a process has ever done,
/// such as pinning memory, changes those for good, so these run in children.
#define TRIP_TEST(name, tags) TEST_CASE_METHOD(test::TripRig, name, "[.]" tags)

namespace test {

using capgraph::detail::Count;

/// Defers this thread's launches, and counts what the layer does meanwhile.
class Counted {
 public:
  Counted();
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { end(); }

  /// Stops deferring before the end of its life.
  void end();

  /// Since the last call for the same count. It sends nothing.
  [[nodiscard]] std::uint64_t take(Count count);

 private:
  capgraph::detail::LayerScope scope_;
  std::map<Count, std::uint64_t> taken_;
};

/// It begins in a loop on the legacy stream, in which this thread has sole use of the GPU.
class TripRig : public LayerRig {
 public:
  TripRig() { settle(); }

  /// Runs passes until this thread has sole use again, and then forgets the counts.
  void settle(cudaStream_t on = nullptr);

  /// Launches on `cell`, and notes what that makes of it.
  void advance(unsigned launches, cudaStream_t on = nullptr);

  Counted counted;
  unsigned expected = 0;
};

/// Whether this process runs as it would with `capgraph-run --skip-waits`.
[[nodiscard]] bool skips_waits();

/// With a blocking copy.
[[nodiscard]] unsigned read_back(const unsigned* cell);
void upload(unsigned* cell, unsigned value);

/// Runs the tests with this name or tag in a new process, and checks that they passed.
ChildRun pass_trip_tests(const std::string& which, bool skip_waits,
                         const std::string& environment = "");

}  // namespace test
