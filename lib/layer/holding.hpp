#pragma once

#include "layer/thread_tape.hpp"

// What must be true before a segment begins.
namespace capgraph::detail {

/// False for a stream that is capturing, and also where the driver would fail a launch: on the
/// legacy stream beside a capture, for one.
[[nodiscard]] bool runs_work(CUstream stream) noexcept;

/// Whether the layer still sees everything. If not, the innermost scope's owner tells the user.
bool may_hold(ThreadTape& tape);

}  // namespace capgraph::detail
