#include "layer/entry/symbol_search.hpp"

#include "layer/driver/load_history.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace capgraph::detail {
namespace {

using Objects = std::vector<LoadedObject>;

Objects loaded_at_start_up() {
  Objects objects = loaded_objects();
  objects.erase(
      std::find_if(objects.begin(), objects.end(),
                   [](const LoadedObject& object) { return origin_of(object).root != nullptr; }),
      objects.end());
  return objects;
}

Objects::const_iterator position_of(const void* identity, const Objects& objects) {
  return std::find_if(objects.begin(), objects.end(),
                      [&](const LoadedObject& object) { return object.identity() == identity; });
}

/// The root and all that it needs, breadth first.
Objects scope_of(const LoadedObject& object) {
  const void* const root = origin_of(object).root;
  if (root == nullptr) return loaded_at_start_up();
  const Objects all = loaded_objects();
  const auto first = position_of(root, all);
  Objects scope = {first != all.end() ? *first : object};
  for (std::size_t i = 0; i < scope.size(); ++i) {
    for (const std::string_view name : scope[i].needed()) {
      const auto found = std::find_if(
          all.begin(), all.end(), [&](const LoadedObject& other) { return other.is_called(name); });
      if (found != all.end() && position_of(found->identity(), scope) == scope.end()) {
        scope.push_back(*found);
      }
    }
  }
  return scope;
}

void* first_definition(Objects::const_iterator first, Objects::const_iterator last,
                       const char* symbol) {
  for (; first != last; ++first) {
    if (void* const found = first->definition(symbol)) return found;
  }
  return nullptr;
}

}  // namespace

void* local_definition(const LoadedObject& object, const char* symbol, bool only_after) {
  return while_loaded([&] {
    const Objects scope = scope_of(object);
    const auto own = position_of(object.identity(), scope);
    return first_definition(only_after && own != scope.end() ? own + 1 : scope.begin(), scope.end(),
                            symbol);
  });
}

void* global_definition(const char* symbol) {
  // A search of RTLD_DEFAULT would find the program's own call slots too.
  const Objects first = loaded_at_start_up();
  if (void* const found = first_definition(first.begin(), first.end(), symbol)) return found;
  void* const later = libc_dlsym()(RTLD_NEXT, symbol);
  if (later == nullptr) dlerror();
  return later;
}

void* opened_global_definition(const char* symbol) {
  // The loader starts a search after its caller, so it may find one that was loaded at start-up. It
  // then can't be asked about the rest, of which the driver is the one that matters.
  void* const found = libc_dlsym()(RTLD_NEXT, symbol);
  const auto owner = object_at(found);
  if (!owner || origin_of(*owner).root != nullptr) return found;
  void* const in_driver = driver_export(symbol);
  const auto driver = object_at(in_driver);
  return driver && origin_of(*driver).root != nullptr ? in_driver : nullptr;
}

}  // namespace capgraph::detail
