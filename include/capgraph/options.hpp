#pragma once

#include <limits>

namespace capgraph {

/// How a region behaves. A negative count, or `max_graphs` of 0, is an `Error`.
struct Options {
  static constexpr int unlimited = std::numeric_limits<int>::max();

  /// Eager calls before the first recording. Counted per key, and again after a key's eviction.
  int warmup_calls = 1;

  /// Failed recordings in a row that are made up for by running the body eagerly. The next one
  /// throws `Error` with the work undone. With 0, a body never runs twice in a call.
  int max_retries = unlimited;

  /// Records copies to and from pageable memory, which then happen when the graph runs.
  bool trust_host_memory = false;

  /// As `CAPGRAPH_VERIFY=1`: records on keyed hits too, and throws if the work has changed.
  bool verify = false;

  /// Lets `capgraph::launch` and its kin use the tape.
  bool tape = true;

  /// Cached executables, over all shapes, keys and streams. Prepared ones don't count.
  int max_graphs = 64;

  /// The most eager calls between two attempts, while recordings fail or go to waste.
  int max_backoff = 128;

  /// With `capgraph::layer`, runs the body exactly once and lets the layer defer its launches.
  /// If false, the region records as it does without the layer.
  bool defer = true;

  /// If false, one dropped recording ends all recording until the region is reset, so a body's host
  /// code runs twice in one call at most. Keys that are cached already still replay.
  bool retry_recording = true;

  /// Lets a region time its unkeyed calls, and run them eagerly for as long as that is faster. If
  /// false, as with `CAPGRAPH_SELF_TIMING=0`, no decision depends on how long a call took. Nor does
  /// one in a region that is frozen, or that has prepared a key.
  bool self_timing = true;
};

}  // namespace capgraph
