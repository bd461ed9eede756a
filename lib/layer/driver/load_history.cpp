#include "layer/driver/load_history.hpp"

#include "layer/driver/this_thread.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <utility>

namespace capgraph::detail {
namespace {

struct Entry {
  Origin origin;
  unsigned long long unloads = 0;  ///< Of the process, when it was noted.
  bool started = false;
};

/// Holds the lock on the entries, under which the loader must not be asked anything.
class History {
 public:
  std::map<const void*, Entry>* operator->() const {
    static auto& entries = *new std::map<const void*, Entry>;
    return &entries;
  }

  [[nodiscard]] Entry* find(const LoadedObject& object) const {
    const auto found = (*this)->find(object.identity());
    return found != (*this)->end() ? &found->second : nullptr;
  }

 private:
  static inline std::mutex mutex;
  NoFork no_fork_;
  std::lock_guard<std::mutex> lock_{mutex};
};

std::atomic<unsigned long long> starts{0};

/// Returns false unless it has been noted, and no other object can have taken its address since.
bool start_known(const LoadedObject& object, unsigned long long unloads) {
  const History history;
  Entry* const entry = history.find(object);
  if (entry == nullptr || (entry->origin.root != nullptr && entry->unloads != unloads)) {
    return false;
  }
  return entry->started = true;
}

}  // namespace

std::vector<LoadedObject> note_start(const void* address) {
  const auto starting = object_at(address);
  const unsigned long long unloads = count_loads().unloads;
  std::vector<LoadedObject> added;
  // At start-up the loader holds no lock, so another thread's objects may be half loaded. But all
  // of those starts but the first are of known objects.
  if (starting && !start_known(*starting, unloads)) {
    const std::vector<LoadedObject> objects = loaded_objects();
    const History history;
    const bool at_start_up = history->empty();
    Origin origin{nullptr, std::exchange(this_thread.binds_deeply, false)};
    for (const LoadedObject& object : objects) {
      const bool starts_now = object.identity() == starting->identity();
      if (!starts_now && history.find(object) != nullptr) continue;
      if (!at_start_up && origin.root == nullptr) origin.root = object.identity();
      history->insert_or_assign(object.identity(), Entry{origin, unloads, starts_now});
      added.push_back(object);
    }
  }
  ++starts;
  return added;
}

void forget_unloaded_objects() {
  const unsigned long long unloads = count_loads().unloads;
  const std::vector<LoadedObject> objects = loaded_objects();
  const History history;
  for (auto entry = history->begin(); entry != history->end();) {
    // One that was noted since the last unload is newer than that list.
    const bool gone =
        entry->second.unloads < unloads &&
        std::none_of(
            objects.begin(), objects.end(),
            [&](const LoadedObject& object) { return object.identity() == entry->first; });
    entry = gone ? history->erase(entry) : std::next(entry);
  }
}

Origin origin_of(const LoadedObject& object) noexcept {
  const History history;
  const Entry* const entry = history.find(object);
  return entry != nullptr ? entry->origin : Origin{object.identity()};
}

bool has_started(const LoadedObject& object) noexcept {
  const History history;
  const Entry* const entry = history.find(object);
  return entry != nullptr && entry->started;
}

unsigned long long count_starts() noexcept { return starts; }

}  // namespace capgraph::detail
