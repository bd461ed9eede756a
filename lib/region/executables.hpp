#pragma once

#include "analysis/graph_analysis.hpp"
#include "region/request.hpp"

namespace capgraph::detail {

/// Finds or makes the executable for one call, and launches it. Every member may throw `Error`,
/// in which case nothing was launched.
class Executables {
 public:
  struct Result {
    Lease entry;
    bool cached = true;  ///< It stays in the cache after this call.
    bool instantiated = false;
  };

  explicit Executables(const Request& request) : request_(request), region_(request.region) {}

  /// The key's executable on this stream, if it is cached and not in use.
  [[nodiscard]] Lease for_key() const;

  /// Updates a cached executable of this shape, or instantiates. The result is cached under
  /// `binding`, if it is given.
  [[nodiscard]] Result for_graph(CUgraph graph, const Bodies& bodies, GraphAnalysis& found,
                                 std::optional<KeyBinding> binding);

  /// Patches a cached executable of this form, or instantiates.
  [[nodiscard]] Result for_tape(Tape& tape);

  /// An executable that no cache holds.
  [[nodiscard]] Result for_one_launch(CUgraph graph, const Bodies& bodies);

  /// An executable that fails to launch is dropped, unless it was prepared.
  void launch(const Lease& entry);

  /// @returns whether it was still cached.
  bool drop(const Lease& entry);

  void count_reuse();

 private:
  /// A recording that cached executables may be updated from.
  struct Update {
    CUgraph graph;
    KernelGrids grids;
    bool refused = false;  ///< By any executable so far.
  };

  [[nodiscard]] std::size_t key_hash() const;
  [[nodiscard]] bool roaming() const;
  [[nodiscard]] Lease take_from_older_stream(const GraphCache::Match& matches);
  [[nodiscard]] Update update_from(CUgraph graph, const Bodies& bodies) const;
  [[nodiscard]] bool update(const Lease& entry, Update& next);
  [[nodiscard]] bool patch(const Lease& entry, Tape& tape);
  void keep(Result& result, std::size_t hash);
  [[nodiscard]] Lease update_cached(std::size_t hash, const GraphCache::Match& suits, Update& next);
  [[nodiscard]] Lease recycle_victim(const Shape& shape, Update& next);
  [[nodiscard]] bool invalidated() const;
  void recount(Result& result, std::size_t hash, std::size_t data_bytes);
  [[nodiscard]] const char* why_built(bool updatable) const;
  void count_build(const Result& result, bool refused);
  void set_fence(Entry& entry);

  const Request& request_;
  RegionState& region_;
};

}  // namespace capgraph::detail
