#pragma once

#include "common/call_sites.hpp"
#include "common/record.hpp"

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>

// All that the library and the layer know of each other. They are separate binaries, perhaps of
// different releases and C++ runtimes, so this is plain data and C functions. Any change to it,
// to `Count` or to `CallSites`, needs a new `layer_interface_version`.
namespace capgraph::detail {

inline constexpr std::uint32_t layer_interface_version = 4;

/// A stretch of one thread's life in which its launches are deferred. The layer fills it in, and
/// it may be read after `end`. Its strings live as long as the process.
struct LayerScope {
  /// If set, the layer checks whether a capture of this stream could have held the scope's calls.
  CUstream checked_stream = nullptr;
  bool trusts_host_memory = false;
  const char* unrecordable_call = nullptr;    ///< The first that it couldn't have held.
  const char* unrecordable_reason = nullptr;  ///< Completes "the body called ..., ".

  bool self_timing = true;  ///< If not, the layer holds launches whatever that seems to cost.

  const char* reason = nullptr;  ///< The latest that a record gave.
  /// Set if the layer has found, since it started, that it can't see every call.
  const char* stood_aside = nullptr;

  Tally tally;

  /// What made the layer send launches early, and how often. A new cause replaces the rarest.
  struct Cut {
    const char* cause;
    std::uint64_t count;
  };
  std::size_t cut_count = 0;
  std::array<Cut, 16> cuts;

  LayerScope* outer = nullptr;
};

extern "C" {

struct LayerInterface {
  /// Null if the layer has started. Otherwise why not, or "" if the user has switched it off.
  const char* (*why_inactive)();

  /// Scopes nest, and may end in any order. The end of a thread's last one sends what it holds.
  void (*begin)(LayerScope* scope);
  void (*end)(LayerScope* scope);

  /// Between a +1 and a -1, this thread's calls aren't checked for `unrecordable_call`.
  void (*exempt)(int change);

  /// Between these, other threads' device-wide waits are delayed. The first fails during one.
  bool (*enter_capture)();
  void (*leave_capture)();

  void (*set_memory_limit)(std::size_t bytes);
  void (*drop_executables)();
  void (*count_executables)(std::size_t* count, std::size_t* bytes);

  /// Has the layer note where the calls in scopes come from, from now on. Null if it has none yet.
  const CallSites* (*keep_sites)();
};

/// Null for a version that the layer doesn't have.
const LayerInterface* capgraph_layer_interface(std::uint32_t version);
}

}  // namespace capgraph::detail
