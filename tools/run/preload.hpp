#pragma once

#include "run/options.hpp"

#include <filesystem>

// The environment that the command starts in.
namespace capgraph::detail {

/// Has the command load the layer, and the clock library, which switches on the skipping of waits.
class Preload {
 public:
  /// @throws std::runtime_error if a library is missing, or can't be preloaded.
  explicit Preload(const RunOptions& options);

  /// Changes this process's environment.
  /// @param with_clock if false, the clock library is left out after all.
  void apply(bool with_clock) const;

 private:
  std::filesystem::path layer_;
  std::filesystem::path clock_;  ///< Empty for none.
  bool defers_all_;
};

/// Takes back what an outer capgraph-run has preloaded, if there is one.
void remove_preloaded_layer();

}  // namespace capgraph::detail
