#pragma once

#include "layer/thread_tape.hpp"

// What must be true before a segment begins.
namespace capgraph::detail {

/// Whether the layer still sees everything. If not, the innermost scope's owner tells the user.
bool may_hold(ThreadTape& tape);

}  // namespace capgraph::detail
