#pragma once

#include "common/recent_keys.hpp"
#include "common/record.hpp"
#include "layer/send/build_permit.hpp"
#include "layer/send/segment_graph.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

namespace capgraph::detail {

/// One stream's executables, and the choice among them. Its members need a `DriverAccess`.
class SegmentCache {
 public:
  struct Request {
    Tape& tape;
    std::size_t form;  ///< A hash of all that a patch can't change.
    CUcontext context;
    const AttributeList& inherited;
    CUstream stream;
    std::size_t memory_limit;
    BuildPermit& permit;
    /// The program has marked a loop, so a segment needn't recur to earn a graph.
    bool known_loop;
    /// It is all that the GPU has to do before the host goes on, so every patch delays both.
    bool is_whole_trip;
  };

  /// Launches the tape as a graph, if it can make one and that is likely to pay.
  void launch(const Request& request, Record& record, Stopwatch& watch);

  /// Whether there are graphs that it would have built, but for a busy GPU.
  [[nodiscard]] bool has_postponed() const noexcept { return !postponed_.empty(); }

  /// Builds one of those. The caller has the permit.
  [[nodiscard]] bool build_postponed(CUcontext context);

  void drop_if(const std::function<bool(const SegmentGraph&)>& matches);

  /// Of the executable that has been unused for longest; empty if there is none.
  [[nodiscard]] std::optional<Record::Duration> oldest_use() const noexcept;
  void drop_oldest() noexcept;

 private:
  /// A hash of each step of a tape, by which the patches between two tapes can be counted quickly.
  /// Those of many tapes lie end to end, since a search reads them all, often with cold caches.
  using StepHashes = std::vector<std::uint32_t>;

  /// The executables that patches can turn into each other.
  struct Form {
    std::size_t length = 0;
    std::vector<std::unique_ptr<SegmentGraph>> graphs;
    StepHashes held;       ///< What each of them holds now.
    StepHashes displaced;  ///< Segments that were patched away. One that comes back earns a graph.
    std::size_t displacements = 0;
  };

  /// A spare graph only saves patches of another one. A replacement takes that one's place.
  enum class Purpose { first_of_form, spare, replacement };

  struct Postponed {
    Tape tape;
    AttributeList inherited;
    bool known_loop = false;
  };

  [[nodiscard]] SegmentGraph* reuse(Form& form, const Request& request, std::size_t& patched);
  [[nodiscard]] SegmentGraph* build(const Tape& tape, std::size_t form_hash, CUcontext context,
                                    const AttributeList& inherited);
  void hash_steps(const Tape& tape);
  void postpone(const Request& request);
  [[nodiscard]] std::optional<std::size_t> choose(Form& form, const Request& request);
  [[nodiscard]] bool has_recurred(const Request& request) noexcept;
  [[nodiscard]] bool may_build(const Request& request, Purpose purpose) const noexcept;
  void drop(std::size_t form, const SegmentGraph* graph) noexcept;
  void drop_at(Form& form, std::size_t index) noexcept;

  std::unordered_map<std::size_t, Form> forms_;
  std::unordered_map<std::size_t, Postponed> postponed_;  ///< By form.
  std::size_t count_ = 0;

  RecentValues<256, std::uint32_t> sightings_;  ///< How often forms that have no graph were sent.
  StepHashes hashes_;                           ///< Of the tape that is being sent.
};

}  // namespace capgraph::detail
