#pragma once

#include <capgraph/deferred.h>
#include <capgraph/place.hpp>
#include <capgraph/stats.hpp>

#include <array>
#include <cstddef>

namespace capgraph {

/// While it lives, the layer defers this thread's kernel launches, on whichever stream, and sends
/// them as graphs. Every CUDA call does and returns what it would without the scope, but a
/// kernel's register `%gridid` may repeat.
///
/// It needs `capgraph::layer`: without that, a program that uses it doesn't link. Scopes nest, and
/// may hold regions. Destroy it on the thread that made it. Its line has a row in `report()`.
class Deferred {
 public:
  /// Makes no CUDA call.
  explicit Deferred(Place place = Place::here()) : Deferred(place, capgraph_defer_begin) {}
  Deferred(const Deferred&) = delete;
  Deferred& operator=(const Deferred&) = delete;

  /// The outermost scope hands the held launches to the driver, and doesn't wait for them.
  ~Deferred();

  /// What the scopes of this line that have ended did, on all threads.
  [[nodiscard]] Stats stats() const;

 private:
  struct State;

  /// The function's address is all that is wanted: it is what makes the linker ask for the layer.
  Deferred(Place place, int (*layer_function)());

  State* state_;  // In `storage_`, so that a scope in a loop allocates nothing.
  alignas(std::max_align_t) std::array<std::byte, 512> storage_;
};

}  // namespace capgraph
