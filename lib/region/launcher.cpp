#include "region/launcher.hpp"

#include "analysis/non_updatable_nodes.hpp"
#include "base/text.hpp"
#include "ops/stream_attributes.hpp"
#include "region/memory_budget.hpp"
#include "verify/snapshot.hpp"
#include "verify/verify.hpp"

namespace capgraph::detail {
namespace {

constexpr const char* no_work =
    "the body put no work on the region's stream. If it should have, check which stream its "
    "launches name, and point library handles at the region's with cublasSetStream or its like.";

}  // namespace

std::optional<Failure> Launcher::replay(const Lease& entry) {
  try {
    executables_.launch(entry);
  } catch (const Error& error) {
    return Failure::from(error);
  }
  nodes_cached_ = entry->nodes;
  diagnostics_.replays.add();
  executables_.count_reuse();
  return std::nullopt;
}

void Launcher::prepare(RecordedWork& work) {
  if (work.found.nodes.empty()) misuse(text("can't prepare: {}", no_work), request_.place);
  if (!work.found.frees_match_allocations) {
    misuse(
        "can't prepare: the body's allocations and frees don't pair up, so its graph could be "
        "launched only once.",
        request_.place);
  }
  const Lease outdated = executables_.for_key();
  const Lease entry = executable_for(work, true).entry;
  diagnostics_.captures.add();
  if (outdated) executables_.drop(outdated);
  const RelaxedScope relaxed;
  check(driver().exec_upload(entry->exec.get(), request_.stream), "cudaGraphUpload",
        request_.place);
  // Else an event from `record_event` would be unusable until the first launch.
  for (CUgraphNode node : work.found.nodes) {
    if (type_of(node, request_.place) != CU_GRAPH_NODE_TYPE_EVENT_RECORD) continue;
    CUevent event = read_node(driver().record_node_get_event, node, request_.place);
    check(driver().event_record(event, request_.stream, 0), "cudaEventRecord", request_.place);
  }
}

std::optional<Failure> Launcher::launch(RecordedWork& work, const Lease& outdated) {
  // A prepared graph goes only once another has taken its place.
  const bool prepared = outdated && outdated->pinned();
  if (outdated && !prepared) executables_.drop(outdated);
  const bool empty = work.whole_tape == nullptr && work.found.nodes.empty();
  const bool single_use = work.thrown || !work.found.frees_match_allocations;
  try {
    if (!empty) {
      const auto [entry, cached, instantiated] =
          single_use ? executables_.for_one_launch(work.graph.get(), work.bodies)
                     : executable_for(work, prepared);
      if (prepared && !single_use) executables_.drop(outdated);
      executables_.launch(entry);
      if (cached) nodes_cached_ = entry->nodes;
      instantiated_ = instantiated;
      if (single_use) retire(request_, entry, std::move(work.found.unfreed));
    }
  } catch (const Error& error) {
    // The tape may have hidden an error from the body, which must see it if it is recorded again.
    if (work.whole_tape != nullptr) region_.policy.tape_broke(request_.options);
    return Failure::from(error);
  }
  diagnostics_.captures.add();
  region_.policy.recorded(request_.subject(), nodes_cached_ > 0);
  diagnostics_.note_tape(work.tape_reason);
  if (work.whole_tape != nullptr) {
    diagnostics_.taped_runs.add();
    region_.policy.tape_held();
  }

  if (empty || single_use) note_uncached(work);
  return std::nullopt;
}

void Launcher::note_uncached(const RecordedWork& work) {
  if (work.thrown) {
    diagnostics_.note(WarningKind::single_use,
                      "the body keeps throwing, and such a recording is launched only once.");
  } else if (work.found.nodes.empty()) {
    // Never cached: a key would skip a body whose work goes to another stream by mistake.
    diagnostics_.note(WarningKind::empty_body, no_work);
  } else {
    diagnostics_.note(
        WarningKind::single_use,
        "an allocation outlives the body, or is freed in it after outliving another, so each graph "
        "is launched only once. Allocate and free inside one call, or outside.");
  }
  region_.policy.wasted(request_.subject(), request_.options);
  // Calls with a cached graph in between end that back-off, so the instantiation counts as well.
  if (!work.found.nodes.empty()) region_.policy.built(request_.key != nullptr, request_.options);
}

Executables::Result Launcher::executable_for(RecordedWork& work, bool pinned) {
  if (work.whole_tape != nullptr) return executables_.for_tape(*work.whole_tape);
  if (request_.key == nullptr && !work.found.non_updatable_nodes.empty()) {
    replace_non_updatable_nodes(work.graph.get(), work.found, request_.context,
                                priority_of(request_.stream, request_.place), request_.place);
    // Only with attributes must the shape show exactly how an update will pair the nodes.
    if (!work.found.shape.attributes.empty()) {
      work.found = analyze_recording(work.graph.get(), work.bodies, request_.place);
    }
  }
  work.found.staged_bytes = work.staged_bytes;
  if (!work.found.ambiguous_leaves.empty()) {
    CUgraphNodeParams join = blank_params(CU_GRAPH_NODE_TYPE_EMPTY);
    add_node(work.graph.get(), {work.found.ambiguous_leaves, {}}, join, request_.place);
  }
  if (request_.key == nullptr) {
    return executables_.for_graph(work.graph.get(), work.bodies, work.found, std::nullopt);
  }
  KeyBinding binding{*request_.key, request_.passes, pinned, nullptr};
  if (verifies(request_.options)) {
    binding.snapshot =
        std::make_shared<Snapshot>(take_snapshot(work.found, request_.context, request_.place));
  }
  return executables_.for_graph(work.graph.get(), work.bodies, work.found, std::move(binding));
}

}  // namespace capgraph::detail
