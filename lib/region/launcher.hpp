#pragma once

#include "region/body_recorder.hpp"
#include "region/executables.hpp"

namespace capgraph::detail {

/// Turns one call's recording into an executable and launches it, or launches a cached one. A
/// failure that it returns means that nothing was launched.
class Launcher {
 public:
  explicit Launcher(const Request& request) : request_(request) {}

  /// The key's executable on this stream, if it is cached and not in use.
  [[nodiscard]] Lease find_key() const { return executables_.for_key(); }

  [[nodiscard]] std::optional<Failure> replay(const Lease& entry);

  /// @param outdated a cached executable that this work replaces, or none.
  [[nodiscard]] std::optional<Failure> launch(RecordedWork& work, const Lease& outdated);

  /// Caches the work under its key, pinned and uploaded, without running it.
  /// @throws Error if it can't be replayed.
  void prepare(RecordedWork& work);

  /// The size of the cached graph that was launched; 0 if there was none.
  [[nodiscard]] std::size_t nodes_cached() const { return nodes_cached_; }
  /// Whether that was a graph which needed no instantiation.
  [[nodiscard]] bool launched_an_update() const { return nodes_cached_ > 0 && !instantiated_; }

 private:
  void note_uncached(const RecordedWork& work);
  [[nodiscard]] Executables::Result executable_for(RecordedWork& work, bool pinned);

  const Request& request_;
  RegionState& region_ = request_.region;
  RegionDiagnostics& diagnostics_ = region_.diagnostics;
  Executables executables_{request_};
  std::size_t nodes_cached_ = 0;
  bool instantiated_ = false;
};

}  // namespace capgraph::detail
