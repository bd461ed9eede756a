#include "layer/availability.hpp"

#include "common/environment.hpp"
#include "common/loaded_libraries.hpp"
#include "layer/entry_points.hpp"
#include "layer/loaded_objects.hpp"
#include "layer/loader_routes.hpp"
#include "layer/real_driver.hpp"
#include "layer/run_report.hpp"
#include "layer/threads.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace capgraph::detail {
namespace {

std::atomic<const char*> stood_aside{nullptr};
std::atomic<bool> uses_driver{false};
std::atomic<bool> abandoned{false};

bool stands_behind_driver() {
  bool behind = false;
  find_loaded_object([&](const LoadedObject& object) {
    behind = starts_with(object.file_name(), "libcuda.so");
    return behind || object.contains(&stood_aside);
  });
  return behind;
}

const char* check_start() {
  if (!environment::defer() || environment::disable()) return "";

  if (!answers_dlsym()) {
    return "the layer defers nothing, because it was loaded too late to see every driver call. "
           "Link capgraph::layer to the program itself, or start the program with capgraph-run.";
  }
  if (stands_behind_driver()) {
    return "the layer defers nothing, because it was loaded after libcuda, and can't see every "
           "driver call. Put it before libcuda on the link line, or in LD_PRELOAD.";
  }
  // It still starts, so that regions run their bodies once: a switch for debugging mustn't make
  // them record.
  if (environment::launches_block()) stand_aside("CUDA_LAUNCH_BLOCKING is set.");
  return nullptr;
}

/// These give a stream work through private entry points of the driver.
bool has_private_way_in(std::string_view file) {
  // Nsight Compute loads OptiX into every program.
  static const bool profiled = is_loaded("libcuda-injection.so");
  return (starts_with(file, "libnvoptix.so") && !profiled) || starts_with(file, "libnvcuvid.so") ||
         starts_with(file, "libnvidia-encode.so") || starts_with(file, "libnvidia-opticalflow.so");
}

/// A library that is opened with RTLD_DEEPBIND finds libc's dlsym and libcuda's functions ahead of
/// the layer's. Which libraries those are shows only in what is new after the call.
class DeepBinding {
 public:
  void expect() {
    std::vector<const void*> loaded;
    find_loaded_object([&](const LoadedObject& object) {
      loaded.push_back(object.identity());
      return false;
    });
    const std::lock_guard lock(mutex_);
    before_ = std::move(loaded);
    __atomic_store_n(&hears_every_dlopen, true, __ATOMIC_RELAXED);
  }

  /// Names a library of the expected call that uses the driver; empty if there is none.
  /// @param finished whether that call must have ended by now.
  std::string find_driver_user(bool finished) {
    std::unique_lock lock(mutex_);
    const std::vector<const void*> before = before_;
    lock.unlock();
    std::string user;
    if (before.empty()) return user;
    find_loaded_object([&](const LoadedObject& object) {
      if (std::find(before.begin(), before.end(), object.identity()) != before.end()) return false;
      finished = true;
      const std::vector<std::string> imports = object.driver_like_imports();
      if (!starts_with(object.file_name(), "libcuda.so") &&
          (std::any_of(imports.begin(), imports.end(), is_listed) ||
           object.mentions("libcuda.so"))) {
        user = object.file_name();
      }
      return !user.empty();
    });
    lock.lock();
    if (finished && before_ == before) {
      before_.clear();
      __atomic_store_n(&hears_every_dlopen, false, __ATOMIC_RELAXED);
    }
    return user;
  }

 private:
  std::mutex mutex_;
  std::vector<const void*> before_;
};

DeepBinding& deep_binding() {
  static auto& instance = *new DeepBinding;
  return instance;
}

void check_deep_binding(bool finished) {
  if (const std::string user = deep_binding().find_driver_user(finished); !user.empty()) {
    stand_aside((user + " was opened with RTLD_DEEPBIND, which hides its driver calls.").c_str());
  }
}

void check_all_libraries() {
  std::string cause;
  std::vector<std::string> unlisted;
  has_private_way_in("");  // Its own walk can't be made inside this one.
  find_loaded_object([&](const LoadedObject& object) {
    if (has_private_way_in(object.file_name())) {
      cause = std::string(object.file_name()) + " uses streams in a way that it can't see.";
    }
    for (std::string& name : object.driver_like_imports()) {
      if (!is_listed(name)) unlisted.push_back(std::move(name));
    }
    return false;
  });
  for (const std::string& name : unlisted) {
    if (driver_exports(name.c_str())) {
      cause = "the program links " + name + ", which is newer than the layer.";
    }
  }
  if (!unlisted.empty()) dlerror();
  if (!cause.empty()) stand_aside(cause.c_str());
  check_deep_binding(false);
}

template <class Check>
void or_stand_aside(Check check) noexcept {
  try {
    check();
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
  }
}

}  // namespace

const char* why_not_started() noexcept {
  // No guarded static: the check takes the loader's lock, which a thread that gets here may hold.
  static constexpr char unchecked = 0;
  static std::atomic<const char*> verdict{&unchecked};
  if (verdict == &unchecked) {
    verdict = check_start();
    if (verdict != nullptr) report_inactive(verdict);
  }
  return abandoned ? "" : verdict.load();
}

const char* why_stood_aside() noexcept { return stood_aside; }

void stand_aside(const char* cause) noexcept {
  if (stood_aside != nullptr) return;
  const char* reason = "the layer has stopped deferring, because memory ran out.";
  try {
    static const auto& words =
        *new std::string(std::string("the layer has stopped deferring, because ") + cause);
    reason = words.c_str();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): that is the reason, then.
  }
  stood_aside = reason;
  report_inactive(reason);
  if (!this_thread.inside_layer) send_all(nullptr);
}

void check_new_libraries() noexcept {
  static std::atomic<unsigned long long> checked{0};
  const unsigned long long loads = count_loads();
  if (checked.load(std::memory_order_acquire) == loads) return;
  or_stand_aside(check_all_libraries);
  checked = loads;
}

void before_dlopen(int flags) noexcept {
  if (abandoned) return;
  // Loading takes long, and the new library must be checked before anything more is held.
  if (!this_thread.inside_layer) send_own("dlopen");
  or_stand_aside([&] {
    check_deep_binding(true);
    if ((flags & RTLD_DEEPBIND) != 0) deep_binding().expect();
  });
}

void abandon_layer() noexcept {
  abandoned = true;
  this_thread.tape = nullptr;
  this_thread.ending = true;
  forget_threads();
}

bool note_driver_call() noexcept {
  if (!uses_driver.load(std::memory_order_relaxed) && !uses_driver.exchange(true)) {
    // The child must neither send its copy of the parent's launches, nor take a lock that another
    // of the parent's threads held.
    pthread_atfork(nullptr, nullptr, abandon_layer);
    report_driver_call();
  }
  return !abandoned.load(std::memory_order_relaxed);
}

}  // namespace capgraph::detail
