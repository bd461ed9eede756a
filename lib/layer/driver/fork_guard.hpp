#pragma once

namespace capgraph::detail {

/// Keeps other threads from forking while it lives. A child inherits every lock as it is, and the C
/// library doesn't reset the one on its list of loaded objects. Guards may nest.
class NoFork {
 public:
  NoFork() noexcept;
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();
};

}  // namespace capgraph::detail
