#include "base/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <unordered_set>
#include <vector>

namespace capgraph::detail {
namespace {

enum class Phase { running, exiting, unloading };
std::atomic<Phase> phase{Phase::running};

struct Lists {
  std::mutex mutex;
  std::vector<void (*)()> cleanups;
  std::unordered_set<const void*> kept_loaded;
};

Lists& lists() {
  static auto& instance = *new Lists;
  return instance;
}

bool leave_running_for(Phase next) {
  Phase expected = Phase::running;
  return phase.compare_exchange_strong(expected, next);
}

void note_exit() { leave_running_for(Phase::exiting); }

/// Null for the program itself, for an object that is never unloaded, and for any other memory.
const link_map* unloadable_object_at(const void* address) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0 ||
      object == nullptr || *object->l_name == '\0') {
    return nullptr;
  }
  for (const auto* entry = object->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS_1 && (entry->d_un.d_val & DF_1_NODELETE) != 0) return nullptr;
  }
  return object;
}

// The main thread's thread-local objects die before any static object, whenever that was built. A
// plugin can't have one, since it would stay loaded until the thread ends.
const bool main_thread_watched = []() noexcept {
  struct Sentinel {
    ~Sentinel() { note_exit(); }
  };
  if (syscall(SYS_gettid) != getpid() || unloadable_object_at(&phase) != nullptr) return false;
  [[maybe_unused]] static thread_local const Sentinel sentinel;
  return true;
}();

// At exit this runs after the exit handlers, and in `dlclose` before them.
[[gnu::destructor]] void finish() {
  if (!leave_running_for(Phase::unloading)) return;
  std::unique_lock lock(lists().mutex);
  const std::vector<void (*)()> cleanups = std::move(lists().cleanups);
  lock.unlock();
  for (const auto cleanup : cleanups) cleanup();
}

}  // namespace

bool exiting() noexcept { return phase.load(std::memory_order_relaxed) == Phase::exiting; }

void watch_for_exit() noexcept {
  [[maybe_unused]] static const int registered = std::atexit(note_exit);
}

void on_unload(void (*cleanup)()) {
  std::atexit(note_exit);
  const std::lock_guard lock(lists().mutex);
  lists().cleanups.push_back(cleanup);
}

void keep_loaded(const void* address) {
  {
    const std::lock_guard lock(lists().mutex);
    if (!lists().kept_loaded.insert(address).second) return;
  }
  if (const link_map* const object = unloadable_object_at(address)) {
    dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

}  // namespace capgraph::detail
