#include "layer/process/library_checks.hpp"

#include "common/loaded_libraries.hpp"
#include "layer/driver/function_list.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/real_driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace capgraph::detail {

bool hears_every_dlopen = false;

namespace {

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
          (std::any_of(imports.begin(), imports.end(), line_of_symbol) ||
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

std::string check_deep_binding(bool finished) {
  const std::string user = deep_binding().find_driver_user(finished);
  return user.empty() ? user
                      : user + " was opened with RTLD_DEEPBIND, which hides its driver calls.";
}

std::string check_all_libraries() {
  std::string cause;
  std::vector<std::string> unlisted;
  has_private_way_in("");  // Its own walk can't be made inside this one.
  find_loaded_object([&](const LoadedObject& object) {
    if (has_private_way_in(object.file_name())) {
      cause = std::string(object.file_name()) + " uses streams in a way that it can't see.";
    }
    for (std::string& name : object.driver_like_imports()) {
      if (!line_of_symbol(name)) unlisted.push_back(std::move(name));
    }
    return false;
  });
  for (const std::string& name : unlisted) {
    if (driver_exports(name.c_str())) {
      cause = "the program links " + name + ", which is newer than the layer.";
    }
  }
  if (!unlisted.empty()) dlerror();
  return cause.empty() ? check_deep_binding(false) : cause;
}

}  // namespace

std::string check_new_libraries() {
  static std::atomic<unsigned long long> checked{0};
  const unsigned long long loads = count_loads();
  if (checked.load(std::memory_order_acquire) == loads) return {};
  std::string cause = check_all_libraries();
  if (cause.empty()) checked = loads;
  return cause;
}

std::string check_before_dlopen(int flags) {
  std::string cause = check_deep_binding(true);
  if ((flags & RTLD_DEEPBIND) != 0) deep_binding().expect();
  return cause;
}

}  // namespace capgraph::detail
