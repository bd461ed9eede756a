#include "layer/entry/redirection.hpp"

#include "layer/driver/load_history.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/entry/entry_points.hpp"
#include "layer/entry/symbol_search.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"

#include <dlfcn.h>

#include <cstring>

namespace capgraph::detail {
namespace {

using Reference = LoadedObject::Reference;

/// Makes the loader keep a symbol's owner loaded, as it does for a slot that it binds.
void keep_loaded(const char* symbol) {
  if (libc_dlsym()(RTLD_DEFAULT, symbol) == nullptr) dlerror();
}

/// What to put in a slot that the loader has left until the first call. If the loader filled it
/// in, that call and all later ones would go unseen.
void* bind_early(const LoadedObject& object, const Reference& reference) {
  const char* const symbol = reference.symbol;
  const Origin origin = origin_of(object);
  void* target = local_definition(object, symbol);
  if (target == nullptr) return late_binding_stub(symbol, reference.slot);
  if (origin.root != nullptr && !origin.deep) {
    if (void* const global = global_definition(symbol); global != nullptr && global != target) {
      keep_loaded(symbol);
      target = global;
    }
  }
  return stand_in_for_symbol(symbol, target);
}

void redirect(const LoadedObject& program, const LoadedObject& object, const Reference& reference) {
  const char* const symbol = reference.symbol;
  if (!concerns_layer(symbol)) return;
  void* present = nullptr;
  std::memcpy(static_cast<void*>(&present), static_cast<void*>(reference.slot), sizeof present);
  void* wanted = present;
  if (const auto owner = object_at(present); owner && owner->definition(symbol) == present) {
    wanted = stand_in_for_symbol(symbol, present);
  } else if (reference.is_call && object.contains(present)) {
    wanted = bind_early(object, reference);
  }
  if (wanted == present) return;
  if (!object.write(reference.slot, wanted)) {
    stand_aside("it isn't allowed to redirect a library's calls of the driver.");
  } else if (!reference.is_call && program.has_copy_of(object, reference.slot)) {
    stand_aside(
        "a variable that starts as a function of the driver was copied before the layer could "
        "change it.");
  }
}

/// @param address in the object whose constructors are about to run.
void redirect_new_objects(const void* address) noexcept {
  // One that was loaded late, or behind another hook, holds nothing.
  static const bool first_to_answer = [] {
    const auto first = first_to_define("dlsym");
    return first && first->is_layer();
  }();
  if (!first_to_answer) return;
  prepare_for_threads();
  try {
    for (const LoadedObject& object : note_start(address)) {
      const auto program = find_loaded_object([](const LoadedObject&) { return true; });
      if (!program || object.is_driver() || object.is_layer()) continue;
      object.for_each_reference(
          [&](const Reference& reference) { redirect(*program, object, reference); });
    }
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
  }
}

/// In a program that is linked with -pg, which has its own `__gmon_start__`, only this is called.
[[gnu::constructor]] void redirect_at_start() {
  redirect_new_objects(reinterpret_cast<void*>(redirect_at_start));
}

}  // namespace

Outcome bind_late(const DriverCall& call) {
  const char* const symbol = call.name();
  void* target = nullptr;
  try {
    target = global_definition(symbol);
  } catch (const std::bad_alloc&) {
    return DriverCall::answer(CUDA_ERROR_OUT_OF_MEMORY);
  }
  if (target != nullptr) {
    keep_loaded(symbol);
  } else if (const auto owner = first_to_define(symbol)) {
    target =
        owner->definition(symbol);  // A later call of dlopen may have widened the object's scope.
  } else {
    return DriverCall::answer(CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND);
  }
  target = stand_in_for_symbol(symbol, target);
  __atomic_store_n(static_cast<void**>(call.pass().target), target, __ATOMIC_RELEASE);
  return {target, CUDA_SUCCESS};
}

/// The C library's start files give every shared library a call of this, meant for profilers. It
/// comes once the loader has bound all the libraries that it is loading, and before their
/// constructors.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  redirect_new_objects(__builtin_return_address(0));
}

}  // namespace capgraph::detail
