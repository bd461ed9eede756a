#include "layer/send/segment_cache.hpp"

#include "common/hash.hpp"
#include "layer/send/build_budget.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

constexpr const char* refused_by_driver =
    "the driver refused to build a graph, so its launches went one by one. The GPU may be short of "
    "memory.";
constexpr const char* never_idle =
    "some launches went one by one, because building their graph could have waited for other work, "
    "and the GPU wasn't known to be idle.";

constexpr std::size_t most_graphs = 512;
constexpr std::size_t most_of_one_form = 96;
constexpr std::size_t most_postponed = 64;
constexpr std::size_t most_displaced = 64;

// A step's hash has its kernel in the top byte, since another kernel costs as much to patch in as
// four sets of arguments.
constexpr unsigned kernel_shift = 24;
constexpr unsigned kernel_weight = 3;

std::uint32_t hash_of(const Tape& tape, const Tape::Step& step) {
  const std::size_t kernel = mix(0, reinterpret_cast<std::uintptr_t>(step.launch.kernel.handle));
  return static_cast<std::uint32_t>(kernel << kernel_shift |
                                    tape.hash(step) % (1U << kernel_shift));
}

/// The cost of the patches between two segments, in patches of arguments.
std::size_t count_differences(const std::uint32_t* other,
                              const std::vector<std::uint32_t>& hashes) {
  unsigned count = 0;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    const std::uint32_t difference = other[i] ^ hashes[i];
    count += (difference != 0 ? 1 : 0) + (difference >> kernel_shift != 0 ? kernel_weight : 0);
  }
  return count;
}

}  // namespace

void SegmentCache::launch(const Request& request, Record& record, Stopwatch& watch) {
  hash_steps(request.tape);

  const auto known = forms_.find(request.form);
  const bool has_form = known != forms_.end();
  SegmentGraph* graph = has_form ? reuse(known->second, request, record.patched) : nullptr;
  if (record.patched > 0) record.patching = watch.lap();
  if (forms_.empty() && request.known_loop) build_budget().begin_loop(watch.last());
  record.is_new = !has_form && !has_recurred(request);
  // A known form lacks a graph only if `reuse` has dropped one, or has been allowed a spare.
  const Purpose purpose = has_form ? Purpose::replacement : Purpose::first_of_form;
  Record::Duration paid{};
  if (graph == nullptr && !record.is_new && may_build(request, purpose)) {
    paid = build_budget().pay_for_build(record.steps, has_form);
    graph = build(request.tape, request.form, request.context, request.inherited);
    record.built = graph != nullptr;
    record.building = watch.lap();
    if (!record.built) record.reason = refused_by_driver;
  } else if (graph == nullptr && request.permit.was_refused()) {
    record.reason = never_idle;
    postpone(request);
    record.building = watch.lap();
  }
  request.permit.release();
  if (!request.known_loop && record.building > paid) {
    build_budget().pay_for_stall(record.building - paid);
  }
  record.in_graph = graph != nullptr && graph->launch(request.stream, watch.last());
  if (graph != nullptr && !record.in_graph) drop(request.form, graph);
  build_budget().add_savings(record, request.known_loop);
}

void SegmentCache::hash_steps(const Tape& tape) {
  hashes_.clear();
  for (const Tape::Step& step : tape.steps()) hashes_.push_back(hash_of(tape, step));
}

void SegmentCache::postpone(const Request& request) {
  if (postponed_.size() >= most_postponed) return;
  const auto [entry, is_new] = postponed_.try_emplace(request.form);
  if (is_new) entry->second = {request.tape, request.inherited, request.known_loop};
}

bool SegmentCache::build_postponed(CUcontext context) {
  const auto entry = postponed_.extract(postponed_.begin());
  if (forms_.count(entry.key()) != 0 ||
      !build_budget().allows({entry.mapped().tape.steps().size(), entry.mapped().known_loop},
                             read_clock())) {
    return false;
  }
  hash_steps(entry.mapped().tape);
  build_budget().pay_for_build(hashes_.size(), false);
  return build(entry.mapped().tape, entry.key(), context, entry.mapped().inherited) != nullptr;
}

SegmentGraph* SegmentCache::reuse(Form& form, const Request& request, std::size_t& patched) {
  const std::optional<std::size_t> index = choose(form, request);
  if (!index) return nullptr;
  SegmentGraph* const graph = form.graphs[*index].get();
  if ((graph->is_worth_rebuilding() && may_build(request, Purpose::replacement)) ||
      !graph->patch(request.tape, patched)) {
    drop(request.form, graph);
    return nullptr;
  }
  std::copy(hashes_.begin(), hashes_.end(), &form.held[*index * form.length]);
  return graph;
}

std::optional<std::size_t> SegmentCache::choose(Form& form, const Request& request) {
  const std::size_t length = hashes_.size();
  if (form.length != length) return std::nullopt;
  std::size_t best = 0;
  std::size_t patches = SIZE_MAX;
  for (std::size_t index = 0; index < form.graphs.size() && patches > 0; ++index) {
    const std::size_t differences = count_differences(&form.held[index * length], hashes_);
    if (differences >= patches) continue;
    best = index;
    patches = differences;
  }
  const std::size_t least_gain = request.is_whole_trip ? 1 : 3;
  if (patches < least_gain || form.graphs.size() >= most_of_one_form) return best;

  for (std::size_t at = 0; at < form.displaced.size(); at += length) {
    const std::size_t differences = count_differences(&form.displaced[at], hashes_);
    if (differences + least_gain <= patches && 2 * differences <= patches && count_ < most_graphs &&
        may_build(request, Purpose::spare)) {
      return std::nullopt;
    }
  }
  // At a random place, since in a cycle longer than the list the oldest is the next to come back.
  const std::uint32_t* const lost = &form.held[best * length];
  form.displaced.reserve(most_displaced * length);
  if (form.displaced.size() < most_displaced * length) {
    form.displaced.insert(form.displaced.end(), lost, lost + length);
  } else {
    const std::size_t place = mix(0, ++form.displacements) % most_displaced;
    std::copy_n(lost, length, &form.displaced[place * length]);
  }
  return best;
}

bool SegmentCache::has_recurred(const Request& request) noexcept {
  if (request.known_loop) return true;
  const std::uint32_t count = ++sightings_[request.form];
  // A short segment's graph costs nearly as much as a longer one's, and saves far less.
  constexpr std::size_t steps_to_earn_graph = 16;
  return count > 1 && count * hashes_.size() >= steps_to_earn_graph;
}

bool SegmentCache::may_build(const Request& request, Purpose purpose) const noexcept {
  const std::size_t steps = request.tape.steps().size();
  const std::size_t bytes = SegmentGraph::bytes_for(request.tape);
  const bool evicts =
      purpose != Purpose::replacement &&
      (count_ >= most_graphs || SegmentGraph::total_bytes() + bytes > request.memory_limit);
  const BuildBudget::Build build{steps, request.known_loop, purpose == Purpose::spare, evicts};
  return bytes <= request.memory_limit && build_budget().allows(build, read_clock()) &&
         request.permit.acquire(steps, request.tape.argument_bytes(),
                                request.known_loop || steps > 1);
}

SegmentGraph* SegmentCache::build(const Tape& tape, std::size_t form_hash, CUcontext context,
                                  const AttributeList& inherited) {
  if (count_ >= most_graphs) drop_oldest();
  auto graph = std::make_unique<SegmentGraph>();
  if (!graph->build(tape, context, inherited)) return nullptr;
  Form& form = forms_[form_hash];
  if (form.length != hashes_.size()) {  // It is new, or had this hash by chance.
    count_ -= form.graphs.size();
    form = {};
    form.length = hashes_.size();
  }
  form.held.insert(form.held.end(), hashes_.begin(), hashes_.end());
  ++count_;
  return form.graphs.emplace_back(std::move(graph)).get();
}

void SegmentCache::drop_at(Form& form, std::size_t index) noexcept {
  const auto length = static_cast<std::ptrdiff_t>(form.length);
  const auto place = static_cast<std::ptrdiff_t>(index);
  const auto hashes = form.held.begin() + (place * length);
  form.held.erase(hashes, hashes + length);
  form.graphs.erase(form.graphs.begin() + place);
  --count_;
}

void SegmentCache::drop(std::size_t form, const SegmentGraph* graph) noexcept {
  const auto found = forms_.find(form);
  std::size_t index = 0;
  while (found->second.graphs[index].get() != graph) ++index;
  drop_at(found->second, index);
  if (found->second.graphs.empty()) forms_.erase(found);
}

void SegmentCache::drop_if(const std::function<bool(const SegmentGraph&)>& matches) {
  postponed_.clear();
  sightings_ = {};
  for (auto entry = forms_.begin(); entry != forms_.end();) {
    Form& form = entry->second;
    for (std::size_t index = form.graphs.size(); index-- > 0;) {
      if (matches(*form.graphs[index])) drop_at(form, index);
    }
    entry = form.graphs.empty() ? forms_.erase(entry) : std::next(entry);
  }
}

std::optional<Record::Duration> SegmentCache::oldest_use() const noexcept {
  std::optional<Record::Duration> oldest;
  for (const auto& form : forms_) {
    for (const auto& graph : form.second.graphs) {
      oldest = std::min(oldest.value_or(Record::Duration::max()), graph->last_used());
    }
  }
  return oldest;
}

void SegmentCache::drop_oldest() noexcept {
  const std::optional<Record::Duration> oldest = oldest_use();
  if (oldest) build_budget().note_eviction(*oldest, read_clock());
  for (const auto& form : forms_) {
    for (const auto& graph : form.second.graphs) {
      if (graph->last_used() == oldest) return drop(form.first, graph.get());
    }
  }
}

}  // namespace capgraph::detail
