#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace capgraph {

/// What a region has done since it was made.
struct Stats {
  std::uint64_t calls = 0;
  /// Calls that ran the body without recording it, or after a failed recording.
  std::uint64_t eager_runs = 0;
  std::uint64_t launches = 0;  ///< Graph launches, of any kind.

  std::uint64_t captures = 0;  ///< Recordings that held the body's work, taped ones too.
  std::uint64_t failed_captures = 0;
  /// Recordings that a cached executable took, by update or by patches.
  std::uint64_t updates = 0;
  std::uint64_t refused_updates = 0;
  std::uint64_t instantiations = 0;
  std::uint64_t replays = 0;  ///< Keyed hits.
  std::uint64_t evictions = 0;

  std::uint64_t taped_runs = 0;  ///< Calls whose work was all on the tape.
  std::uint64_t patched_nodes = 0;

  std::size_t cached_graphs = 0;
  std::size_t cached_bytes = 0;  ///< Their memory, estimated from nodes, arguments and staging.

  /// Why a call last ran eagerly or slowly, other than to warm up; empty if none has.
  std::string last_reason;
  /// Why the latest recording wasn't all tape; empty if it was.
  std::string tape_reason;

  // The rest stay zero without `capgraph::layer`. The graphs that the layer sends count in
  // `launches`, `instantiations` and `patched_nodes`, but belong to streams, not to a region.

  std::uint64_t deferred_calls = 0;      ///< Calls that ran the body with its launches deferred.
  std::uint64_t launches_seen = 0;       ///< Kernel launches in those calls.
  std::uint64_t launches_in_graphs = 0;  ///< Those of them that were sent in a graph.

  /// Something that made the layer send the launches that it was holding.
  struct Cut {
    std::string cause;  ///< Mostly a call, such as "cudaMemcpy".
    std::uint64_t count = 0;
  };
  std::vector<Cut> cuts{};  ///< The most frequent first.
};

}  // namespace capgraph
