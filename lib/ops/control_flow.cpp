#include <capgraph/control_flow.hpp>

#include "analysis/graph_analysis.hpp"
#include "base/text.hpp"
#include "capture/diagnosis.hpp"
#include "capture/insertion.hpp"
#include "capture/open_capture.hpp"
#include "capture/recording.hpp"
#include "cuda/layer_link.hpp"
#include "cuda/memory.hpp"
#include "cuda/recording_stream.hpp"
#include "ops/deferred_scope.hpp"
#include "ops/issue.hpp"
#include "ops/stream_attributes.hpp"
#include "ops/taping.hpp"

#include <algorithm>
#include <utility>

namespace capgraph::detail {
namespace {

struct Construct {
  CUstream stream;
  Place place;
  Flow flow;
  const int* value;
  std::initializer_list<BodyRef> bodies;
  std::optional<std::int64_t> max_passes;
};

std::vector<CUgraph> open_graphs(const CapturePoint& point) {
  std::vector<CUgraph> graphs = OpenCapture::graphs();
  if (point.active()) graphs.push_back(point.graph);
  return graphs;
}

std::size_t count_outer_nodes(const CapturePoint& point, Place place) {
  std::size_t count = 0;
  const OpenCapture* const region = OpenCapture::of_region();
  CUgraph checked_later =
      region != nullptr && region->between_such_nodes ? region->graph() : nullptr;
  for (CUgraph graph : open_graphs(point)) {
    if (graph != checked_later) count += count_nodes(graph, place);
  }
  return count;
}

bool is_scratch(const int* value, const CapturePoint& point, Place place) {
  const std::vector<CUgraph> graphs = open_graphs(point);
  return std::any_of(graphs.begin(), graphs.end(), [&](CUgraph graph) {
    return analyze(graph, {}, place).allocates(to_address(value));
  });
}

int read_back(const Construct& construct) {
  const EagerOnlyCalls own;
  int value = 0;
  issue_copy(construct.stream, to_address(&value), to_address(construct.value), sizeof value,
             construct.place);
  check(driver().stream_synchronize(construct.stream), "cudaStreamSynchronize", construct.place);
  return value;
}

void run_eagerly(const Construct& construct) {
  const BodyRef* const bodies = construct.bodies.begin();
  if (construct.flow == Flow::if_then || construct.flow == Flow::switch_on) {
    int index = read_back(construct);
    if (construct.flow == Flow::if_then) index = index != 0 ? 0 : 1;
    if (static_cast<std::size_t>(index) < construct.bodies.size()) bodies[index](construct.stream);
    return;
  }
  for (std::int64_t pass = 0; !construct.max_passes || pass < *construct.max_passes; ++pass) {
    if ((pass > 0 || construct.flow == Flow::while_loop) && read_back(construct) == 0) return;
    bodies[0](construct.stream);
  }
}

/// @throws Error if a body is seen to put work anywhere but on its own stream.
void record_bodies(const Construct& construct, const CapturePoint& point, const Context& context,
                   Branching& branching) {
  const Place place = construct.place;
  const RecordingStream stream(context, RecordingStream::Kind::non_blocking, place);
  inherit_attributes(stream.get(), construct.stream, place);
  const std::size_t outer_nodes = count_outer_nodes(point, place);
  auto recorded = branching.bodies.begin();
  for (const BodyRef& body : construct.bodies) {
    *recorded++ =
        record_detached(stream.get(), context, body, DetachedUse::conditional_body, place);
  }
  const CapturePoint now = CapturePoint::of(construct.stream, place);
  if (now.tail.nodes != point.tail.nodes || count_outer_nodes(now, place) != outer_nodes) {
    misuse(conditional_body_leaked, place);
  }
}

/// Counting a graph's nodes for each branching would take quadratic time. A region can drop its
/// recording instead, so it looks once, at the end, for nodes that came while bodies were recorded.
void add_to_region(const Construct& construct, const CapturePoint& point, Branching& branching,
                   const Destination& to, OpenCapture& region) {
  LateBodies late{[&] {
    const bool was_between = std::exchange(region.between_such_nodes, true);
    record_bodies(construct, point, to.context, branching);
    region.between_such_nodes = was_between;
  }};
  set_capture_tail(construct.stream, add_branching(branching, to, point.tail, &late), to.place);
  region.around_bodies.push_back(late.around);
}

void add_to_capture(const Construct& construct, const CapturePoint& point) {
  const Place place = construct.place;
  const Context context = Context::of(construct.stream, place);
  const ContextScope scope(context);
  Branching branching{construct.flow,
                      construct.value,
                      construct.max_passes,
                      {},
                      priority_of(construct.stream, place)};
  branching.bodies.resize(construct.bodies.size());

  OpenCapture* const own = OpenCapture::of(point.graph);
  Bodies unwanted;
  const Destination to{point.graph, point.graph, own != nullptr ? own->bodies : unwanted, context,
                       place};
  if (own != nullptr && own->role() == CaptureRole::region) {
    return add_to_region(construct, point, branching, to, *own);
  }
  record_bodies(construct, point, context, branching);
  if (own != nullptr && own->role() == CaptureRole::detached) {
    own->placeholders[append_empty_node(construct.stream, place)] = std::move(branching);
    return;
  }
  set_capture_tail(construct.stream, add_branching(branching, to, point.tail), place);
}

void run(const Construct& construct, const CapturePoint& point) {
  if (!point.active()) return run_eagerly(construct);

  close_tape();
  // Eagerly, a body might not have been called at all, or have been fine. So whatever the caller
  // makes of an exception, a region must not keep this recording.
  try {
    add_to_capture(construct, point);
  } catch (const Error& error) {
    OpenCapture::object(Failure::from(error));
    throw;
  } catch (...) {
    OpenCapture::object({cudaErrorNotSupported, "a conditional body threw while it was recorded."});
    throw;
  }
}

}  // namespace

void control_flow(const StreamRef& stream, Flow flow, const int* value,
                  std::initializer_list<BodyRef> bodies, std::optional<std::int64_t> max_passes) {
  const Construct construct{stream.get(), stream.place(), flow, value, bodies, max_passes};
  if (max_passes && *max_passes < 0) {
    misuse(text("the cap on passes is {}.", *max_passes), construct.place);
  }
  const CapturePoint point = CapturePoint::of(construct.stream, construct.place);
  if (memory_at(to_address(value)).kind == MemoryKind::pageable &&
      !is_scratch(value, point, construct.place)) {
    misuse("the flag or index must point to device memory.", construct.place);
  }
  const auto on_stream = [&](cudaStream_t on) {
    Construct moved = construct;
    moved.stream = on;
    run(moved, CapturePoint::of(on, construct.place));
  };
  if (point.active() || !DeferredScope::record_separately(stream, BodyRef(on_stream))) {
    run(construct, point);
  }
}

}  // namespace capgraph::detail
