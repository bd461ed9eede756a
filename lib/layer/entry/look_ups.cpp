#include "layer/entry/look_ups.hpp"

#include "layer/driver/function_list.hpp"
#include "layer/driver/load_history.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/driver/signature.hpp"
#include "layer/entry/entry_points.hpp"
#include "layer/entry/symbol_search.hpp"

#include <dlfcn.h>

namespace capgraph::detail {
namespace {

/// The two pseudo-handles depend on who calls dlsym, and here that is the layer. So their search is
/// made again on the real caller's behalf.
void* find_for_caller(Dlsym find, void* handle, const char* symbol, const void* caller) {
  const auto object = object_at(caller);
  if (!object) return find(RTLD_DEFAULT, symbol);
  const Origin origin = origin_of(*object);
  const bool next = handle == RTLD_NEXT;
  void* const local = local_definition(*object, symbol, next);
  if (local != nullptr && (next || origin.deep)) return local;
  if (!next) {
    void* const global = find(RTLD_DEFAULT, symbol);
    return global != nullptr ? global : local;
  }
  // What was loaded at start-up is followed by what has been made global since.
  return origin.root != nullptr ? nullptr : opened_global_definition(symbol);
}

void* find_and_replace(Dlsym find, void* handle, const char* symbol, const void* caller) {
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) {
    return stand_in_for_symbol(symbol, find(handle, symbol));
  }
  try {
    void* const found = find_for_caller(find, handle, symbol, caller);
    // dlerror must tell of this search alone. No symbol has that version.
    if (found != nullptr) {
      dlerror();
    } else {
      dlvsym(RTLD_NEXT, symbol, "none");
    }
    return stand_in_for_symbol(symbol, found);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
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
  const auto object = object_at(caller);
  return (!object || !object->is_driver()) &&
         (finds_symbols(symbol) || is_profiler_switch(symbol) || driver_export(symbol) != nullptr);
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
