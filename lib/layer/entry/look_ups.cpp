#include "layer/entry/look_ups.hpp"

#include "layer/driver/function_list.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/driver/signature.hpp"
#include "layer/entry/entry_points.hpp"

#include <dlfcn.h>

namespace capgraph::detail {
namespace {

/// The two pseudo-handles depend on who calls dlsym, and here that is the layer. So their search is
/// made again on the real caller's behalf.
void* find_for_caller(Dlsym find, void* handle, const char* symbol, const void* caller) {
  void* const global = find(RTLD_DEFAULT, symbol);
  if (handle == RTLD_DEFAULT && global != nullptr) return global;
  std::optional<LoadedObject> own;
  void* found = nullptr;
  find_loaded_object([&](const LoadedObject& object) {
    const bool is_own = !own && object.contains(caller);
    if (is_own) own = object;
    return own && (!is_own || handle != RTLD_NEXT) &&
           (found = object.definition(symbol)) != nullptr;
  });
  // The program itself sees only what is global, and never a driver that was opened privately.
  const bool from_library = own && *own->path() != '\0';
  if (global == nullptr && !from_library) return nullptr;
  // A plugin also sees the libraries that it needs, even those loaded before it.
  if (found == nullptr && from_library) {
    found = finds_symbols(symbol) ? libc_dlsym()(RTLD_NEXT, symbol) : driver_export(symbol);
  }
  if (found != nullptr) dlerror();
  return found;
}

void* find_and_replace(Dlsym find, void* handle, const char* symbol, const void* caller) {
  const bool depends_on_caller = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
  return stand_in_for_symbol(symbol, depends_on_caller
                                         ? find_for_caller(find, handle, symbol, caller)
                                         : find(handle, symbol));
}

/// Whether a version of a function that is newer than the list is one that it has after all.
bool is_unchanged(const DriverCall& call, const char* name, const void* found, cuuint64_t flags) {
  void* known = nullptr;
  const InsideLayer inside;
  return reinterpret_cast<PFN_cuGetProcAddress_v12000>(call.pass().target)(
             name, &known, newest_known_driver, flags, nullptr) == CUDA_SUCCESS &&
         known == found;
}

Outcome replace_answer(const DriverCall& call, const char* name, void** found, int version,
                       cuuint64_t flags) {
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS || *found == nullptr) return DriverCall::answer(status);
  const bool known = version <= newest_known_driver || is_unchanged(call, name, *found, flags);
  *found =
      stand_in_for_resolved(name, known ? std::optional(version) : std::nullopt,
                            (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0, *found);
  return DriverCall::answer(status);
}

}  // namespace

bool may_replace(const char* symbol, const void* caller) noexcept {
  // Under WSL, libcuda is a wrapper that looks the real driver's functions up.
  const bool from_driver = find_loaded_object([&](const LoadedObject& object) {
                             return object.contains(caller) && object.is_driver();
                           }).has_value();
  return !from_driver && (finds_symbols(symbol) || driver_export(symbol) != nullptr);
}

[[gnu::noinline]] void* find_with_next_dlsym(void* handle, const char* symbol) noexcept {
  return find_and_replace(next_dlsym(), handle, symbol, __builtin_return_address(0));
}

[[gnu::noinline]] void* find_with_libc_dlsym(void* handle, const char* symbol) noexcept {
  return find_and_replace(libc_dlsym(), handle, symbol, __builtin_return_address(0));
}

void* find_with_dlvsym(void* handle, const char* symbol, const char* version) noexcept {
  // Only the C library has versions of these, so it doesn't matter where the search starts.
  return stand_in_for_symbol(symbol, dlvsym(handle, symbol, version));
}

Outcome answer_look_up(const DriverCall& call) {
  // Its later version only adds an argument.
  return Signature<PFN_cuGetProcAddress_v11030>::unpack<replace_answer>(call);
}

}  // namespace capgraph::detail
