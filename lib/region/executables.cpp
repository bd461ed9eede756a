#include "region/executables.hpp"

#include "analysis/executable.hpp"
#include "analysis/graph_memory.hpp"
#include "analysis/kernel_detour.hpp"
#include "analysis/launching_kernels.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "common/hash.hpp"
#include "cuda/kernel_ref.hpp"
#include "region/memory_budget.hpp"
#include "region/registry.hpp"
#include "region/report/dump.hpp"

namespace capgraph::detail {
namespace {

// More streams than this suggests one for each request, rather than a fixed set.
constexpr unsigned long long fixed_streams = 8;

// A stream that has launched this often has paid for an executable of its own.
constexpr int fenced_launches = 64;

// Graphs that are always refused must not pile up, to be tried one by one on every call.
constexpr std::size_t most_of_one_shape = 8;

// An update can bring kernels with larger arguments, and counting them costs a walk.
constexpr unsigned updates_between_counts = 64;

// On the host, which holds more than the device does: measured on an H200.
std::size_t data_bytes_of(CUgraph graph, const Bodies& bodies, const GraphAnalysis& found,
                          Place place) {
  return (argument_bytes(graph, bodies, place) * 5 / 4) + found.staged_bytes;
}

bool finished(const Entry& entry) {
  const RelaxedScope relaxed;
  return entry.fenced && driver().event_query(entry.fence.get()) == CUDA_SUCCESS;
}

bool has_owner(const Entry& entry, const Key* key, int passes) {
  if (key == nullptr) return std::holds_alternative<std::monostate>(entry.owner);
  return entry.bound_to(*key) && entry.binding()->passes == passes;
}

TapedGraph build_graph(const Tape& tape, const Request& request) {
  const Place place = request.place;
  AttributeList inherited;
  check(read_stream_attributes(driver(), request.stream, inherited), "cudaStreamGetAttribute",
        place);
  TapedGraph taped{create_graph(request.context, place), {}};
  check(taped.nodes.build(taped.graph.get(), request.context.handle, tape, inherited,
                          {driver(), function_of, place}),
        "adding a launch to a graph", place);
  return taped;
}

}  // namespace

std::size_t Executables::key_hash() const { return mix(request_.key->hash(), request_.stream_id); }

Lease Executables::for_key() const {
  return region_.cache.find(key_hash(), [&](const Entry& entry) {
    return entry.stream == request_.stream_id && has_owner(entry, request_.key, request_.passes);
  });
}

Executables::Result Executables::for_graph(CUgraph graph, const Bodies& bodies,
                                           GraphAnalysis& found,
                                           std::optional<KeyBinding> binding) {
  const std::vector<std::uint32_t>& words = found.shape.topology;
  const std::size_t hash =
      binding ? key_hash()
              : mix_bytes(request_.stream_id, words.data(), words.size() * sizeof words[0]);
  const auto suits = [&](const Entry& entry) {
    return has_owner(entry, request_.key, request_.passes) && entry.shape == found.shape;
  };
  Update next = update_from(graph, bodies);
  Result result{binding ? Lease() : update_cached(hash, suits, next)};
  Lease& entry = result.entry;
  if (entry) {
    if (++entry->updates % updates_between_counts == 0) {
      recount(result, hash, data_bytes_of(graph, bodies, found, request_.place));
    }
    count_reuse();
    return result;
  }

  const bool pinned = binding && binding->pinned;
  const std::size_t data_bytes = data_bytes_of(graph, bodies, found, request_.place);
  entry = take_from_older_stream(suits);
  const bool moved = entry && update(entry, next);
  if (!moved) entry = pinned ? Lease() : recycle_victim(found.shape, next);
  if (!entry) {
    result = for_one_launch(graph, bodies);
    // Read again, since that may have added nodes.
    entry->grids = KernelGrids::of(graph, bodies, request_.place);
  }

  entry->shape = std::move(found.shape);
  entry->nodes = found.nodes.size();
  entry->data_bytes = data_bytes;
  entry->owner = std::monostate();
  if (binding) entry->owner = std::move(*binding);
  keep(result, hash);
  if (moved) {
    count_reuse();
  } else if (!pinned) {
    count_build(result, next.refused);
  }
  return result;
}

Lease Executables::update_cached(std::size_t hash, const GraphCache::Match& suits, Update& next) {
  // Several may share a shape and refuse each other's graphs: cooperative or not, for one. Those
  // tried stay leased, so that the next look finds another.
  std::vector<Lease> tried;
  const auto matches = [&](const Entry& entry) {
    return entry.stream == request_.stream_id && suits(entry);
  };
  while (Lease entry = region_.cache.find(hash, matches)) {
    if (update(entry, next)) return entry;
    if (tried.size() >= most_of_one_shape - 1) drop(entry);
    tried.push_back(std::move(entry));
  }
  return {};
}

Lease Executables::recycle_victim(const Shape& shape, Update& next) {
  Lease victim = region_.cache.make_room(request_.options.max_graphs);
  const bool recycled = victim && !next.refused && victim->stream == request_.stream_id &&
                        victim->shape == shape && update(victim, next);
  return recycled ? std::move(victim) : Lease();
}

bool Executables::invalidated() const {
  return request_.pending_key != nullptr && request_.pending_key->invalidated();
}

const char* Executables::why_built(bool updatable) const {
  if (invalidated()) {
    return "keys keep being invalidated, or the region reset, while they are recorded.";
  }
  if (request_.key != nullptr) {
    return "keys aren't used again while they are cached. Round sizes up with capgraph::Buckets, "
           "or raise Options::max_graphs.";
  }
  if (!updatable) {
    return "the driver can't update this body's graphs, so each needs instantiating. Give the "
           "region a key, or move out its copies of arrays and its device-updatable launches.";
  }
  return "the graph's shape keeps changing, so each needs instantiating. Move what varies in "
         "length out of the region, or raise Options::max_graphs.";
}

Executables::Result Executables::for_tape(Tape& tape) {
  const ContextScope scope(request_.context);
  const std::size_t hash = mix(request_.stream_id, tape.steps().size());
  const auto fits = [&](const Entry& entry) {
    const auto* const taped = std::get_if<TapedGraph>(&entry.owner);
    return taped != nullptr && taped->nodes.fits(tape, {driver(), function_of, request_.place});
  };
  Result result{region_.cache.find(hash, [&](const Entry& cached) {
    return cached.stream == request_.stream_id && fits(cached);
  })};
  Lease& entry = result.entry;
  const bool moved = !entry && (entry = take_from_older_stream(std::cref(fits)));
  if (entry && patch(entry, tape)) {
    if (moved) keep(result, hash);
    recount(result, hash, estimated_tape_bytes(tape));
    count_reuse();
    return result;
  }

  TapedGraph taped = build_graph(tape, request_);
  region_.cache.make_room(request_.options.max_graphs);
  result = for_one_launch(taped.graph.get(), {});
  entry->nodes = tape.steps().size();
  entry->data_bytes = estimated_tape_bytes(tape);
  entry->owner = std::move(taped);
  keep(result, hash);
  count_build(result, /*refused=*/false);
  return result;
}

Executables::Result Executables::for_one_launch(CUgraph graph, const Bodies& bodies) {
  follow_launching_kernels(graph, request_.context, request_.place);
  const auto attempt = [&] {
    // Without the flag, kernels would lose their priorities, and updates would ignore new ones.
    return instantiate(graph, request_.context, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY,
                       request_.place);
  };
  Lease entry(std::make_shared<Entry>());
  try {
    entry->exec = attempt();
  } catch (const Error& error) {
    if (error.code() != cudaErrorMemoryAllocation) throw;
    trim_all_caches(0);
    entry->exec = attempt();
  }
  region_.diagnostics.instantiations.add();
  if (logs(LogLevel::debug)) log(LogLevel::debug, region_.place, "instantiated a graph.");
  dump_if_asked(graph, bodies, region_.place);
  return {std::move(entry), /*cached=*/false, /*instantiated=*/true};
}

void Executables::launch(const Lease& entry) {
  const CUresult status = entry->exec.launch(request_.stream);
  // A prepared one stays, since a frozen region could never make it again.
  if (status != CUDA_SUCCESS && !entry->pinned()) drop(entry);
  check(status, "cudaGraphLaunch", request_.place);
  region_.diagnostics.launches.add();
  if (roaming()) set_fence(*entry.shared());
}

bool Executables::drop(const Lease& entry) {
  return region_.cache.erase([&](const Entry& cached) { return &cached == entry.shared().get(); }) >
         0;
}

Executables::Update Executables::update_from(CUgraph graph, const Bodies& bodies) const {
  const Place place = request_.place;
  if (has_met_launching_kernel()) follow_launching_kernels(graph, request_.context, place);
  KernelGrids grids = KernelGrids::of(graph, bodies, place);
  // Otherwise every call would take a detour. A key's graph is seldom updated.
  if (request_.key == nullptr && grids.leaves().size() > 1 && grids.are_ambiguous()) {
    CUgraphNodeParams join = blank_params(CU_GRAPH_NODE_TYPE_EMPTY);
    add_node(graph, {grids.leaves(), {}}, join, place);
    grids = KernelGrids::of(graph, bodies, place);
  }
  return {graph, std::move(grids)};
}

bool Executables::update(const Lease& entry, Update& next) {
  const auto apply = [&] {
    return try_update(entry->exec.get(), next.graph).result == CU_GRAPH_EXEC_UPDATE_SUCCESS;
  };
  const std::vector<CUgraphNode> stale = entry->grids.stale_in(next.grids);
  const auto apply_detour = [&] {
    if (!apply()) return false;
    entry->grids = {};  // In case the second update doesn't come about.
    return true;
  };
  const bool accepted =
      (stale.empty() || KernelDetour(stale, request_.context, request_.place).take(apply_detour)) &&
      apply();
  if (accepted) entry->grids = std::move(next.grids);
  (accepted ? region_.diagnostics.updates : region_.diagnostics.refused_updates).add();
  next.refused = next.refused || !accepted;
  return accepted;
}

bool Executables::patch(const Lease& entry, Tape& tape) {
  const TraceRange range("capgraph: patch");
  std::size_t patched = 0;
  try {
    check(
        std::get<TapedGraph>(entry->owner)
            .nodes.patch(entry->exec.get(), tape, {driver(), function_of, request_.place}, patched),
        "cudaGraphExecNodeSetParams", request_.place);
  } catch (const Error&) {
    region_.diagnostics.refused_updates.add();
    drop(entry);
    return false;
  }
  region_.diagnostics.patched_nodes.add(patched);
  region_.diagnostics.updates.add();
  return true;
}

void Executables::keep(Result& result, std::size_t hash) {
  const Lease& entry = result.entry;
  if (request_.stream_id > region_.newest_stream) {
    region_.newest_stream = request_.stream_id;
    ++region_.streams_seen;
  }
  entry->stream = request_.stream_id;
  entry->launches_on_stream = 0;
  entry->fenced = false;
  make_room_for(*entry.shared(), request_);
  result.cached = region_.cache.insert(hash, entry, request_.pending_key);
  if (!result.cached && !invalidated()) {
    stand_aside_for_memory(request_,
                           "the graph doesn't fit in the memory that all regions share, beside the "
                           "graphs that are in use. See capgraph::set_memory_limit.");
  }
}

void Executables::recount(Result& result, std::size_t hash, std::size_t data_bytes) {
  const Lease& entry = result.entry;
  // Only upwards: the driver has no reason to give memory back.
  if (data_bytes <= entry->data_bytes + (entry->bytes() / 16) || !drop(entry)) return;
  entry->data_bytes = data_bytes;
  keep(result, hash);
}

void Executables::count_build(const Result& result, bool refused) {
  const bool churns = region_.policy.built(request_.key != nullptr, request_.options);
  // Otherwise it lacked room, and `keep` has said so.
  if (churns && (result.cached || invalidated())) {
    region_.diagnostics.note(WarningKind::churn,
                             why_built(!refused && !result.entry->shape.opaque));
  }
}

void Executables::count_reuse() {
  region_.policy.reused();
  region_.diagnostics.note_success();
}

bool Executables::roaming() const {
  return region_.streams_seen.load(std::memory_order_relaxed) > fixed_streams;
}

Lease Executables::take_from_older_stream(const GraphCache::Match& matches) {
  if (!roaming()) return {};
  // Only from older ones, or two live streams would take it from each other for ever.
  return region_.cache.take([&](const Entry& entry) {
    return entry.stream < request_.stream_id && entry.exec.context().id == request_.context.id &&
           matches(entry) && finished(entry);
  });
}

void Executables::set_fence(Entry& entry) {
  entry.fenced = false;
  if (entry.launches_on_stream == fenced_launches) return;
  ++entry.launches_on_stream;
  if (!entry.fence) {
    const ContextScope scope(entry.exec.context());
    CUevent event = nullptr;
    if (driver().event_create(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return;
    entry.fence = OwnedEvent(event, entry.exec.context());
  }
  entry.fenced = driver().event_record(entry.fence.get(), request_.stream, 0) == CUDA_SUCCESS;
}

}  // namespace capgraph::detail
