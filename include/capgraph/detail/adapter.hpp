#pragma once

#include <capgraph/options.hpp>
#include <capgraph/place.hpp>
#include <capgraph/stats.hpp>

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// The library's side of an adapter, such as `TorchFunction`, whose framework captures and launches
// graphs itself. The adapter does each step. The library chooses the step, keeps the graphs, counts
// and warns.
namespace capgraph::detail {

struct AdapterState;

/// A recording, and whatever its launches need.
class AdapterGraph {
 public:
  AdapterGraph() = default;
  AdapterGraph(const AdapterGraph&) = delete;
  AdapterGraph& operator=(const AdapterGraph&) = delete;
  virtual ~AdapterGraph() = default;
};

/// What an adapter saw of one run of the user's callable.
struct Observation {
  std::string obstacle;      ///< Why the run can't stand for later ones; empty if it can.
  std::uint64_t digest = 0;  ///< Equal for runs that did the same work.
  std::shared_ptr<const void> notes{};  ///< The adapter's own, handed back to it when it records.
};

struct AdapterRecording {
  /// Null if the recording doesn't hold the call's work. If there is one despite an obstacle, it
  /// is right for this call only.
  std::shared_ptr<AdapterGraph> graph;
  cudaGraph_t nodes = nullptr;  ///< Owned by `graph`.
  Observation seen;
  bool ran_callable = false;
  /// The callable has kept results of the recording, so it must not run again in its place.
  bool changed_state = false;
};

/// One call of an adapter, with its arguments.
class AdapterCall {
 public:
  /// Whether a cached graph can serve a call that has its key.
  struct Fit {
    const char* obstacle = nullptr;  ///< Null if it can.
    bool stale = false;              ///< It can serve no later call either.
  };

  /// Each of the first three does the call's work, and keeps its result.
  virtual void run() = 0;
  virtual Observation run_observed() = 0;
  virtual void launch(AdapterGraph& graph) = 0;

  /// As `run_observed`, and then undoes the work.
  virtual Observation rehearse() = 0;
  /// @param verifying whether to fail if work strays onto the legacy stream.
  virtual AdapterRecording record(const Observation& warm_up, bool verifying) = 0;
  /// Readies the graph for its first launch.
  virtual void upload(AdapterGraph& graph) = 0;
  [[nodiscard]] virtual Fit check(const AdapterGraph& graph) const = 0;

  std::string_view key;
  cudaStream_t stream = nullptr;
  const char* obstacle = nullptr;  ///< Set if the arguments alone rule a graph out.

 protected:
  ~AdapterCall() = default;
};

/// Has a row in `report()`. Thread-safe; the launches and recordings of one take turns.
class AdapterRegion {
 public:
  /// @throws Error if the options make no sense.
  AdapterRegion(const Options& options, Place place);
  AdapterRegion(const AdapterRegion&) = delete;
  AdapterRegion& operator=(const AdapterRegion&) = delete;
  ~AdapterRegion();

  void run(AdapterCall& call);
  /// @throws Error if the call can't be a graph.
  void prepare(AdapterCall& call);

  void set_frozen(bool frozen);
  bool invalidate(std::string_view key);
  void reset();
  [[nodiscard]] Stats stats() const;

 private:
  std::unique_ptr<AdapterState> state_;
};

/// Enqueues a copy to `to` of those bytes of `now` that differ from `before`'s.
void copy_changed_bytes(cudaStream_t stream, void* to, const void* now, const void* before,
                        std::size_t bytes);

/// Adds a node to the stream's capture if it has none, since frameworks warn of empty graphs.
/// @returns whether the stream has a sound capture.
bool pad_capture(cudaStream_t stream, Place place);

/// Whether any kernel of the graph has a priority other than the default.
[[nodiscard]] bool has_kernel_priorities(cudaGraph_t graph);

/// Changes whenever work joins the stream's capture. Null if that has none, or isn't sound.
[[nodiscard]] const void* last_captured_node(cudaStream_t stream);

/// Drops the stream's capture, if any, and begins a sound one of one empty node. A framework can
/// end that in its usual way, and so leave its own capture mode.
void replace_capture(cudaStream_t stream, Place place);

}  // namespace capgraph::detail
