#include "layer/entry/entry_points.hpp"

#include "common/loaded_libraries.hpp"
#include "common/runtime_names.hpp"
#include "layer/driver/function_list.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/entry/entry_layout.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hooks/profiler_hook.hpp"
#include "layer/hooks/rule_table.hpp"

#include <dlfcn.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

// In entry_stubs.S.
extern "C" {
[[gnu::visibility(
    "hidden")]] extern char capgraph_entry_stubs[];  // NOLINT(modernize-avoid-c-arrays)
[[gnu::visibility("hidden")]] void* capgraph_libc_dlsym(void*, const char*);
[[gnu::visibility("hidden")]] void* capgraph_libc_dlvsym(void*, const char*, const char*);
}

namespace capgraph::detail {
namespace {

std::array<EntryPoint, CAPGRAPH_STUB_COUNT> entries;

struct Table {
  std::mutex mutex;
  std::set<std::string> names;
  std::map<std::tuple<void*, const CallRule*, const char*, bool, bool>, std::size_t> stubs;
};

Table& table() {
  static auto& instance = *new Table;
  return instance;
}

bool is_stub(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(capgraph_entry_stubs) <
         std::size_t{CAPGRAPH_STUB_COUNT} * CAPGRAPH_STUB_BYTES;
}

/// A function has one stub however it is found, since tools such as UCX patch the code at the
/// address that they are given, and expect to see every call.
void* stub_for(std::string_view name, EntryPoint entry) noexcept {
  if (is_stub(entry.real) || (entry.rule != nullptr && entry.rule->is_query())) return entry.real;
  try {
    const NoFork no_fork;
    Table& all = table();
    const std::lock_guard lock(all.mutex);
    entry.runtime_name =
        all.names.insert(entry.rule != nullptr ? runtime_name(name) : std::string(name))
            .first->c_str();
    entry.driver_name = all.names.emplace(name).first->c_str();
    const std::tuple key{entry.real, entry.rule, entry.runtime_name, entry.per_thread,
                         entry.resolved};
    auto stub = all.stubs.find(key);
    if (const std::size_t used = all.stubs.size();
        stub == all.stubs.end() && used < entries.size()) {
      entries[used] = entry;
      stub = all.stubs.emplace(key, used).first;
    }
    if (stub != all.stubs.end()) return capgraph_entry_stubs + (stub->second * CAPGRAPH_STUB_BYTES);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): handled below.
  }
  stand_aside("it has no room for more of the driver's functions.");
  return entry.real;
}

/// Whether it is what an ordinary library exports under that name: a variable, say, or a wrapper
/// that reaches the driver in a way that the layer sees. One that hooks dlsym may have other ways.
bool is_own_definition(const char* symbol, const void* found) {
  return find_loaded_object([&](const LoadedObject& object) {
           return object.contains(found) && !object.is_driver() &&
                  object.definition(symbol) == found && object.definition("dlsym") == nullptr;
         })
      .has_value();
}

}  // namespace

void* stand_in_for_symbol(const char* symbol, void* found) noexcept {
  if (found == nullptr) return nullptr;
  if (finds_symbols(symbol)) {
    if (found == reinterpret_cast<void*>(dlvsym)) {
      return reinterpret_cast<void*>(capgraph_libc_dlvsym);
    }
    return found == reinterpret_cast<void*>(libc_dlsym())
               ? reinterpret_cast<void*>(capgraph_libc_dlsym)
               : found;
  }
  if (is_profiler_switch(symbol)) return stub_for(symbol, {found, &profiler_switch});
  if (is_own_definition(symbol, found) ||
      (!line_of_symbol(symbol) && driver_export(symbol) == nullptr)) {
    return found;
  }
  return stub_for(base_name(symbol),
                  {found, &rule_for_symbol(symbol), nullptr, is_per_thread(symbol)});
}

void* stand_in_for_resolved(std::string_view name, std::optional<int> version, bool per_thread,
                            void* found) noexcept {
  const NoFork no_fork;
  const auto line = version ? line_of_version(name, *version) : std::nullopt;
  return stub_for(name,
                  {found, line ? &rule_of(*line) : &rule_for_unknown(name), nullptr,
                   per_thread && line && has_per_thread_twin(*line), under_compute_sanitizer()});
}

void* late_binding_stub(const char* symbol, void** slot) noexcept {
  void* const stub = stub_for(symbol, {static_cast<void*>(slot)});
  return is_stub(stub) ? stub : *slot;
}

const void* without_stub(const void* address) noexcept {
  if (!is_stub(address)) return address;
  const auto offset =
      static_cast<std::size_t>(static_cast<const char*>(address) - capgraph_entry_stubs);
  const EntryPoint& entry = entries[offset / CAPGRAPH_STUB_BYTES];
  return entry.rule != nullptr ? entry.real : address;
}

const EntryPoint& entry_point(unsigned index) noexcept { return entries[index]; }

}  // namespace capgraph::detail
