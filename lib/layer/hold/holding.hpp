#pragma once

#include "layer/hold/thread_state.hpp"

// What must be true before a segment begins.
namespace capgraph::detail {

/// Whether the layer still sees everything. If not, the innermost scope's owner tells the user.
bool may_hold(ThreadState& state);

void before_dlopen(int flags) noexcept;

}  // namespace capgraph::detail
