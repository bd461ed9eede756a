#pragma once

#include <cstddef>

namespace capgraph::detail {

/// What a driver call does, as far as a report tells calls apart.
enum class CallKind : unsigned char {
  wait,
  copy,
  clear,
  allocation,
  release,
  event_record,
  cut,     ///< Any other call, on an occasion when it made the layer send a segment early.
  unheld,  ///< A launch, on an occasion when launches went without a graph.
};

enum class Direction : unsigned char { none, to_host, to_device, on_device, on_host };

struct CallFacts {
  CallKind kind;
  bool waits = false;  ///< It returns only once earlier work has run.
  Direction direction = Direction::none;
  std::size_t bytes = 0;  ///< Zero if it has no size, or that isn't known.
};

}  // namespace capgraph::detail
