#pragma once

#include "layer/hold/thread_state.hpp"

// What must be true before a segment begins.
namespace capgraph::detail {

/// Whether the layer still sees everything, and holding is safe for this thread. If not, the
/// innermost scope is given the reason.
bool may_hold(ThreadState& state);

/// Loading takes long, and the new library must be checked before anything more is held.
void before_dlopen() noexcept;

}  // namespace capgraph::detail
