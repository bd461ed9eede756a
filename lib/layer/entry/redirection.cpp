// Points each object's references to the driver at the layer's stubs. The loader has bound them as
// it would without the layer, which exports none of the driver's names. So a library keeps its own
// definitions of those names, and a weak reference stays null.

#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/entry/entry_points.hpp"
#include "layer/hold/sending.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <utility>

namespace capgraph::detail {
namespace {

using Reference = LoadedObject::Reference;

template <class Match>
void* first_definition(const char* symbol, Match matches) {
  void* found = nullptr;
  find_loaded_object([&](const LoadedObject& object) {
    return matches(object) && (found = object.definition(symbol)) != nullptr;
  });
  return found;
}

void* global_definition(const char* symbol) {
  // All that was loaded before the layer is global. A search of RTLD_DEFAULT would find the
  // program's own call slots too, and keep what it finds loaded.
  bool passed = false;
  if (void* const early = first_definition(symbol, [&](const LoadedObject& object) {
        return !std::exchange(passed, passed || object.is_layer());
      })) {
    return early;
  }
  void* const later = libc_dlsym()(RTLD_NEXT, symbol);
  if (later == nullptr) dlerror();
  return later;
}

/// What the loader will put in a slot that it has left until the first call. Null if that is of no
/// concern to the layer.
void* future_binding(const LoadedObject& object, const char* symbol) {
  void* const in_driver = driver_export(symbol);
  if (in_driver == nullptr && !finds_symbols(symbol)) return nullptr;
  void* local = object.definition(symbol);
  if (local == nullptr) {
    local =
        first_definition(symbol, [&](const LoadedObject& other) { return object.needs(other); });
  }
  const bool local_first = has_deep_binding() && in_driver != nullptr && local != nullptr;
  if (void* const global = local_first ? nullptr : global_definition(symbol)) return global;
  return local != nullptr ? local : in_driver;
}

void redirect(const LoadedObject& object, const Reference& reference) {
  const char* const symbol = reference.symbol;
  if (!is_named_like_driver(symbol) && !finds_symbols(symbol)) return;
  void* present = nullptr;
  std::memcpy(static_cast<void*>(&present), static_cast<void*>(reference.slot), sizeof present);
  void* target = present;
  if (reference.is_call && object.contains(present) && present != object.definition(symbol)) {
    // It is bound now, so that a wrong guess couldn't hide calls.
    target = future_binding(object, symbol);
  } else if (first_definition(symbol, [&](const LoadedObject& other) {
               return other.contains(present);
             }) != present) {
    return;  // It has been redirected, or the program has changed it.
  }
  void* const wanted = stand_in_for_symbol(symbol, target);
  if (wanted != nullptr && wanted != present && !object.write(reference.slot, wanted)) {
    stand_aside("it isn't allowed to redirect a library's calls of the driver.");
  }
}

/// @param starting an address in the object whose constructors are about to run.
void redirect_new_objects(const void* starting) {
  // New objects join the end of the list, so a count tells them from the old until one is unloaded.
  static std::atomic<std::size_t> redirected{0};
  static std::atomic<unsigned long long> unloads{0};
  if (const auto now = count_loads().unloads; unloads.exchange(now) != now) redirected = 0;
  const std::size_t old = redirected;
  std::size_t count = 0;
  bool starts_old_object = false;
  bool has_new_driver = false;  // Older objects may have slots that are waiting for it.
  find_loaded_object([&](const LoadedObject& object) {
    const bool is_old = count++ < old;
    has_new_driver |= !is_old && object.is_driver();
    return starts_old_object = is_old && object.contains(starting);
  });
  if (starts_old_object || !layer_answers("dlsym")) return;
  count = 0;
  find_loaded_object([&](const LoadedObject& object) {
    if ((count++ >= old || has_new_driver) && !object.is_driver() && !object.is_layer()) {
      object.for_each_reference([&](const Reference& reference) { redirect(object, reference); });
    }
    return false;
  });
  redirected = count;
}

/// In a program that is linked with -pg, which has its own `__gmon_start__`, only this is called.
[[gnu::constructor]] void redirect_at_start() {
  redirect_new_objects(reinterpret_cast<void*>(redirect_at_start));
}

}  // namespace

/// The C library's start files give every shared library a call of this, meant for profilers. It
/// comes once the loader has bound all the libraries that it is loading, and before their
/// constructors.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  redirect_new_objects(__builtin_return_address(0));
}

}  // namespace capgraph::detail
