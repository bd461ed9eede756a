#include "adapter/adapter_keys.hpp"

#include <algorithm>

namespace capgraph::detail {
namespace {

/// After this many replays a graph has paid for its recording.
constexpr int worthwhile_replays = 8;
/// After this many warm-ups, a thread records even if none of them was its own.
constexpr std::size_t most_warm_threads = 8;
constexpr int most_new_keys_in_a_row = 256;

}  // namespace

AdapterKeys::KeyState& AdapterKeys::find_or_add(std::string_view key) {
  if (KeyState* const known = keys_.of(key)) return *known;
  return keys_.add(key, 1024 + 4 * static_cast<std::size_t>(options_.max_graphs));
}

bool AdapterKeys::is_warm(const KeyState& state) const {
  // A recording is compared with the warm-up anyway, but after a setback it may well be wasted.
  if (state.warm_ups < std::max(options_.warmup_calls, state.troubled ? 2 : 1)) return false;
  // Libraries make their handles for each thread, which they can't do in capture.
  const std::vector<std::thread::id>& threads = state.warm_threads;
  return threads.size() >= most_warm_threads ||
         std::find(threads.begin(), threads.end(), std::this_thread::get_id()) != threads.end();
}

AdapterKeys::Plan AdapterKeys::plan(std::string_view key, bool frozen) {
  const std::lock_guard lock(mutex_);
  KeyState* const state = keys_.of(key);
  if (state == nullptr) {
    if (frozen) return {Step::run};
    find_or_add(key);
    if (new_keys_in_a_row_ == most_new_keys_in_a_row) return {Step::run_new_key};
    ++new_keys_in_a_row_;
    return {Step::warm_up};
  }
  new_keys_in_a_row_ = 0;
  if (state->graph) {
    state->replays = std::min(state->replays + 1, worthwhile_replays);
    if (state->replays == worthwhile_replays) {
      state->failures.reset();
      state->troubled = false;
    }
    return {Step::replay, state->graph, state->warm_up};
  }
  if (frozen || state->failures.skip()) return {Step::run};
  return is_warm(*state) ? Plan{Step::record, nullptr, state->warm_up} : Plan{Step::warm_up};
}

bool AdapterKeys::warmed_up(std::string_view key, Observation seen) {
  const std::lock_guard lock(mutex_);
  KeyState& state = find_or_add(key);
  if (state.graph) return true;  // Another thread has recorded in the meantime.
  if (state.warm_up && state.warm_up->digest != seen.digest) return false;
  state.warm_up = std::make_shared<const Observation>(std::move(seen));
  ++state.warm_ups;
  if (state.warm_threads.size() < most_warm_threads) {
    state.warm_threads.push_back(std::this_thread::get_id());
  }
  return true;
}

int AdapterKeys::set_back(KeyState& state) const {
  state.warm_up = nullptr;
  state.warm_ups = 0;
  state.warm_threads.clear();
  state.troubled = true;
  return state.failures.setback(options_.max_backoff);
}

int AdapterKeys::set_back(std::string_view key) {
  std::shared_ptr<AdapterGraph> dropped;
  const std::lock_guard lock(mutex_);
  KeyState& state = find_or_add(key);
  dropped = std::move(state.graph);
  return set_back(state);
}

int AdapterKeys::insert(std::string_view key, Plan recorded, std::size_t bytes, bool pinned) {
  std::shared_ptr<AdapterGraph> evicted;
  const std::lock_guard lock(mutex_);
  KeyState& state = find_or_add(key);
  state.graph.swap(recorded.graph);
  state.warm_up.swap(recorded.warm_up);
  state.bytes = bytes;
  state.pinned = pinned;
  state.replays = 0;

  const auto evictable = [](const Pointer& other) { return other->graph && !other->pinned; };
  int graphs = 0;
  keys_.for_each([&](const Pointer& other) { graphs += evictable(other) ? 1 : 0; });
  if (graphs <= options_.max_graphs) return 0;

  KeyState& victim = **keys_.oldest(evictable);
  evicted = std::move(victim.graph);
  ++evictions_;
  if (victim.replays < worthwhile_replays) return set_back(victim);
  victim = KeyState(victim.key);
  return 0;
}

bool AdapterKeys::erase(std::string_view key) {
  std::vector<Pointer> erased;
  const std::lock_guard lock(mutex_);
  erased = keys_.take_all([&](const Pointer& state) { return state->is_for(key); });
  return !erased.empty() && erased.front()->graph != nullptr;
}

void AdapterKeys::clear() {
  std::vector<Pointer> erased;
  const std::lock_guard lock(mutex_);
  erased = keys_.take_all([](const Pointer&) { return true; });
  new_keys_in_a_row_ = 0;
}

void AdapterKeys::add_to(Stats& stats) const {
  const std::lock_guard lock(mutex_);
  stats.evictions += evictions_;
  keys_.for_each([&](const Pointer& state) {
    if (!state->graph) return;
    ++stats.cached_graphs;
    stats.cached_bytes += state->bytes;
  });
}

}  // namespace capgraph::detail
