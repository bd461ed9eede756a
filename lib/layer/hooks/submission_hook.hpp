#pragma once

#include "layer/driver/driver_call.hpp"
#include "layer/send/build_permit.hpp"

// The calls that bear on whether the layer may build an executable; see send/build_permit.hpp.
namespace capgraph::detail {

/// Makes a call that may give the GPU work which waits for something.
[[nodiscard, gnu::always_inline]] inline CUresult submit(const DriverCall& call) {
  const Submission submission;
  return call.forward();
}

/// This thread is about to hold launches, so other threads' submissions must mind its builds from
/// now on. That adds about 1% to their launches.
void note_holder() noexcept;

/// Makes the call if its outcome has left that to be done, and returns its status.
[[nodiscard]] CUresult complete(const DriverCall& call, Outcome outcome);

[[nodiscard]] Outcome handle_submission(const DriverCall& call);
[[nodiscard]] Outcome handle_graph_launch(const DriverCall& call);

[[nodiscard]] Outcome handle_capture_begin(const DriverCall& call);
[[nodiscard]] Outcome handle_capture_end(const DriverCall& call);
[[nodiscard]] Outcome handle_instantiation(const DriverCall& call);
[[nodiscard]] Outcome handle_hidden_work(const DriverCall& call);

}  // namespace capgraph::detail
