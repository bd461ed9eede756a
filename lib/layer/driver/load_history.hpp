#pragma once

#include "layer/driver/loaded_objects.hpp"

namespace capgraph::detail {

/// How an object came to be loaded, which decides where the loader looks for its symbols.
struct Origin {
  const void* root =
      nullptr;        ///< The identity of the library that dlopen was asked for; null at start-up.
  bool deep = false;  ///< With RTLD_DEEPBIND.
};

/// Notes that the constructors of the object at this address are about to run.
/// @returns the objects that were loaded with it, if it is the first of them to start.
[[nodiscard]] std::vector<LoadedObject> note_start(const void* address);

/// Another object may later have the same address.
void forget_unloaded_objects();

/// One that was never noted counts as opened by itself.
[[nodiscard]] Origin origin_of(const LoadedObject& object) noexcept;

[[nodiscard]] bool has_started(const LoadedObject& object) noexcept;
[[nodiscard]] unsigned long long count_starts() noexcept;

}  // namespace capgraph::detail
