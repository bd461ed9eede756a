#pragma once

#include "cuda/context.hpp"

#include <map>
#include <mutex>

namespace capgraph::detail {

/// The one `T` of a context. It is never destroyed: its handles die with the context, and driver
/// threads may still reach it at exit.
template <class T, class... Args>
T& per_context(const Context& context, const Args&... arguments) {
  static auto& mutex = *new std::mutex;
  static auto& instances = *new std::map<unsigned long long, T>;
  const std::lock_guard lock(mutex);
  return instances.try_emplace(context.id, arguments...).first->second;
}

}  // namespace capgraph::detail
