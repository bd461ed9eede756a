#pragma once

#include "common/hash.hpp"
#include "region/policy/key_history.hpp"
#include "region/region_state.hpp"

#include <capgraph/detail/adapter.hpp>

#include <mutex>
#include <thread>

namespace capgraph::detail {

/// What an adapter knows of each key: its graph, or how near it is to having one. Thread-safe, and
/// makes no CUDA call. No graph is destroyed under its lock.
class AdapterKeys final : public ExternalGraphs {
 public:
  enum class Step { replay, record, warm_up, run, run_new_key };

  struct Plan {
    Step step;
    std::shared_ptr<AdapterGraph> graph{};         ///< To replay.
    std::shared_ptr<const Observation> warm_up{};  ///< To record, or to replay.
  };

  explicit AdapterKeys(const Options& options) : options_(options) {}

  [[nodiscard]] Plan plan(std::string_view key, bool frozen);

  /// Counts a warm-up that met no obstacle.
  /// @returns false if its work differs from that of the one before.
  bool warmed_up(std::string_view key, Observation seen);

  /// Drops the key's graph, and lets some of its calls pass before the next attempt.
  /// @returns the number of its setbacks in a row.
  int set_back(std::string_view key);

  /// Evicts the least recently used graph if there are too many.
  /// @returns how often in a row the evicted key has lost a graph that had hardly been used.
  int insert(std::string_view key, Plan recorded, std::size_t bytes, bool pinned);

  /// @returns whether the key had a graph.
  bool erase(std::string_view key);
  void clear() override;
  void add_to(Stats& stats) const override;

 private:
  /// Its warm-ups count only while they come in a row, and are alike.
  struct KeyState : KeyHistory {
    explicit KeyState(std::string_view its_key) : key(its_key) {}
    static std::size_t hash_of(std::string_view key) {
      return mix_bytes(0, key.data(), key.size());
    }
    [[nodiscard]] bool is_for(std::string_view other) const { return key == other; }
    [[nodiscard]] bool may_be_forgotten() const { return !graph; }

    std::string key;
    std::shared_ptr<AdapterGraph> graph{};
    std::size_t bytes = 0;
    bool pinned = false;
    int replays = 0;

    std::shared_ptr<const Observation> warm_up{};
    std::vector<std::thread::id> warm_threads{};
    bool troubled = false;
  };
  using Pointer = std::unique_ptr<KeyState>;

  KeyState& find_or_add(std::string_view key);
  [[nodiscard]] bool is_warm(const KeyState& state) const;
  int set_back(KeyState& state) const;

  const Options options_;
  mutable std::mutex mutex_;
  KeyHistories<KeyState, std::string_view> keys_;
  int new_keys_in_a_row_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace capgraph::detail
