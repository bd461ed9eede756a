#pragma once

#include <capgraph/detail/body_ref.hpp>
#include <capgraph/key.hpp>
#include <capgraph/options.hpp>
#include <capgraph/stats.hpp>
#include <capgraph/stream_ref.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace capgraph {
namespace detail {
struct RegionState;
class Site;
}  // namespace detail

/// Runs a body's stream work through CUDA graphs, exactly once a call and in stream order.
///
/// A body is `void()` or `void(cudaStream_t)`; only the second can be recorded for the legacy
/// stream. It must be safe to run again after a recording is dropped. All members but moves and the
/// destructor may be called from many threads.
class CapturedRegion {
 public:
  /// Makes no CUDA call, so a region may be a global.
  CapturedRegion(Place place = Place::here()) : CapturedRegion(Options{}, place) {}
  /// @throws Error if the options make no sense.
  explicit CapturedRegion(const Options& options, Place place = Place::here());

  /// Using a region that was moved from throws `Error`.
  CapturedRegion(CapturedRegion&& other) noexcept;
  CapturedRegion& operator=(CapturedRegion&& other) noexcept;
  ~CapturedRegion();

  /// Runs the body on every call, so anything in it may change.
  /// @throws what the body throws; Error without a driver, or past `Options::max_retries`.
  template <class Body>
  void run(StreamRef stream, Body&& body) {
    run_body(stream, nullptr, detail::BodyRef(body), nullptr);
  }

  /// Skips the body and replays its work if this key is cached for this stream.
  template <class Body>
  void run(StreamRef stream, const Key& key, Body&& body) {
    run_body(stream, &key, detail::BodyRef(body), nullptr);
  }

  /// Does the work of `count` keyed runs, several to a graph. Each graph launch counts as a call.
  template <class Body>
  void repeat(StreamRef stream, std::int64_t count, const Key& key, Body&& body) {
    repeat_body(stream, count, key, detail::BodyRef(body));
  }

  /// Records, instantiates and uploads the key's graph without running it, and pins it against
  /// eviction. There is no warm-up, so lazy set-up must have happened.
  /// @throws Error if the body can't be recorded.
  template <class Body>
  void prepare(StreamRef stream, const Key& key, Body&& body) {
    prepare_body(stream, key, detail::BodyRef(body));
  }

  /// From now on, a call that isn't a keyed hit runs eagerly. `prepare` still records.
  void freeze(Place place = Place::here());
  void thaw(Place place = Place::here());

  /// Drops the key's graphs, on every stream and even if prepared. One that another thread is
  /// recording is launched for that call, and not kept.
  /// @returns whether there were any.
  bool invalidate(const Key& key, Place place = Place::here());

  /// Drops every graph, and starts warm-up and back-off afresh. Counters and `freeze` stay.
  void reset(Place place = Place::here());

  [[nodiscard]] Stats stats(Place place = Place::here()) const;

 private:
  friend class detail::Site;

  [[nodiscard]] detail::RegionState& state(Place place) const;
  void run_body(const StreamRef& stream, const Key* key, detail::BodyRef body,
                const Options* options);
  void repeat_body(const StreamRef& stream, std::int64_t count, const Key& key,
                   detail::BodyRef body);
  void prepare_body(const StreamRef& stream, const Key& key, detail::BodyRef body);

  std::unique_ptr<detail::RegionState> state_;
};

/// Resets every region, those of `CAPTURED` included.
void reset_all();

/// A table of every region: place, counters, cached graphs, and why it isn't faster.
[[nodiscard]] std::string report();

/// Bounds the estimated memory of all regions' executables, on the device and on the host, and
/// evicts down to it at once. A region whose graph finds no room runs eagerly. The default is
/// 256 MB. Prepared graphs count, but are never evicted.
/// @returns the previous limit.
std::size_t set_memory_limit(std::size_t bytes);

}  // namespace capgraph
