#pragma once

namespace capgraph {

/// How a `TorchFunction` behaves. A negative count, or `max_graphs` of 0, is an `Error`.
struct TorchOptions {
  /// If false, graphs use the caller's tensors where they are, and their addresses join the key.
  bool copy_inputs = true;

  /// If false, results are the graph's own memory, which the next call with the same key
  /// overwrites. Each key then has a pool of its own.
  bool copy_outputs = true;

  /// Eager calls before a key's recording. There is always at least one.
  int warmup_calls = 1;

  /// Cached graphs, over all keys. Prepared ones don't count.
  int max_graphs = 64;

  /// The most eager calls of a key between two attempts to give it a graph.
  int max_backoff = 128;

  /// As `CAPGRAPH_VERIFY=1`: records before each replay too, and throws if the work has changed.
  bool verify = false;

  /// With `capgraph::layer`, defers the launches of the calls that aren't replayed.
  bool defer = true;
};

}  // namespace capgraph
