#include "layer/entry/look_ups.hpp"

#include "layer/driver/function_list.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/driver/signature.hpp"
#include "layer/entry/entry_points.hpp"
#include "layer/hooks/rule_table.hpp"

#include <dlfcn.h>

namespace capgraph::detail {
namespace {

/// The paths of the caller's object, and of all that were loaded after it.
std::vector<std::string> objects_from(const void* caller) {
  std::vector<std::string> paths;
  find_loaded_object([&](const LoadedObject& object) {
    if (!paths.empty() || object.contains(caller)) paths.emplace_back(object.path());
    return false;
  });
  return paths;
}

/// Null unless that very object defines it.
void* defined_in(const std::string& path, const char* symbol) {
  void* const handle = next_dlopen()(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* const found = next_dlsym()(handle, symbol);
  dlclose(handle);
  bool own = false;
  find_loaded_object([&](const LoadedObject& object) {
    return own = object.path() == path && object.contains(found);
  });
  return own ? found : nullptr;
}

/// The two pseudo-handles depend on who calls dlsym, and here that is the layer. So their search is
/// made again on the real caller's behalf.
void* find_for_caller(void* handle, const char* symbol, const void* caller) {
  if (handle == RTLD_DEFAULT) {
    if (void* const global = next_dlsym()(RTLD_DEFAULT, symbol)) return global;
  }
  const std::vector<std::string> paths = objects_from(caller);
  for (std::size_t i = handle == RTLD_NEXT ? 1 : 0; i < paths.size(); ++i) {
    void* const found = defined_in(paths[i], symbol);
    // The program itself sees only what is global, and never a driver that was opened privately.
    if (found != nullptr && (!paths[0].empty() || next_dlsym()(RTLD_DEFAULT, symbol) != nullptr)) {
      dlerror();
      return found;
    }
  }
  // A plugin also sees the libraries that it needs, even those loaded before it.
  const bool from_library = !paths.empty() && !paths[0].empty();
  return next_dlsym()(from_library ? driver_handle() : RTLD_DEFAULT, symbol);
}

/// Jumped to from the layer's dlsym, so its return address is the program's.
[[gnu::noinline]] void* find_driver_function(void* handle, const char* symbol) noexcept {
  const void* const caller = __builtin_return_address(0);
  try {
    return stand_in_for_symbol(symbol, handle == RTLD_DEFAULT || handle == RTLD_NEXT
                                           ? find_for_caller(handle, symbol, caller)
                                           : next_dlsym()(handle, symbol));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

/// Whether a version of a function that is newer than the rules is one that they know after all.
bool is_unchanged(const char* name, const void* found, cuuint64_t flags) {
  void* const resolver = find_shadowed_function("cuGetProcAddress_v2");
  void* known = nullptr;
  const InsideLayer inside;
  return resolver != nullptr &&
         reinterpret_cast<PFN_cuGetProcAddress_v12000>(resolver)(name, &known, newest_known_driver,
                                                                 flags, nullptr) == CUDA_SUCCESS &&
         known == found;
}

Outcome replace_answer(const DriverCall& call, const char* name, void** found, int version,
                       cuuint64_t flags) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS || *found == nullptr) return DriverCall::answer(status);
  const bool known = version <= newest_known_driver || is_unchanged(name, *found, flags);
  *found = stand_in_for_resolved(name, *found,
                                 (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0,
                                 known ? rule_for_version(name, version) : rule_for_unknown(name));
  return DriverCall::answer(status);
}

}  // namespace

Dlsym route_driver_name(const char* symbol, const void* caller) noexcept {
  // Under WSL, libcuda is a wrapper that looks the real driver's functions up.
  return driver_exports(symbol) && !is_in_library(caller, "libcuda.so") ? find_driver_function
                                                                        : next_dlsym();
}

Outcome answer_look_up(const DriverCall& call) {
  // Its later version only adds an argument.
  return Signature<PFN_cuGetProcAddress_v11030>::unpack<replace_answer>(call);
}

}  // namespace capgraph::detail
