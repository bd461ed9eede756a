#include "layer/entry/entry_points.hpp"

#include "common/runtime_names.hpp"
#include "layer/driver/function_list.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/entry/entry_layout.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/rule_table.hpp"

#include <pthread.h>

#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

// NOLINTNEXTLINE(modernize-avoid-c-arrays): defined in assembly.
extern "C" [[gnu::visibility("hidden")]] char capgraph_entry_stubs[];

namespace capgraph::detail {
namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): too long for std::array's deduction.
constexpr std::string_view listed[] = {
#define PLAIN(name, suffix, version, twin, rule) #name #suffix, #name #suffix #twin,
#define TYPED(name, suffix, version, twin, rule) #name #suffix, #name #suffix #twin,
#include "layer/driver/functions.inc"
#undef PLAIN
#undef TYPED
};

std::array<EntryPoint, CAPGRAPH_STUB_COUNT> entries;

struct Table {
  // Other threads look functions up at any time, and a child process must find the lock free.
  Table() {
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  }

  static inline std::mutex mutex;
  std::set<std::string> names;
  std::map<std::tuple<void*, const CallRule*, bool, bool>, std::size_t> stubs;
  std::size_t used = std::size(listed);
};

Table& table() {
  static auto& instance = *new Table;
  return instance;
}

void fill(EntryPoint& entry, std::string_view name, const CallRule& rule, bool per_thread,
          void* real) {
  entry.rule = &rule;
  entry.runtime_name = table().names.insert(runtime_name(name)).first->c_str();
  entry.per_thread = per_thread;
  entry.real.store(real, std::memory_order_release);
}

/// Finds what an exported stub's callers would have been bound to without the layer.
bool resolve_exported(std::size_t index) noexcept {
  const std::string_view symbol = listed[index];
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a literal.
  void* const real = find_shadowed_function(symbol.data());
  if (real == nullptr) return false;
  try {
    table();
    const std::lock_guard lock(Table::mutex);
    if (entries[index].real == nullptr) {
      const std::string_view name = base_name(symbol);
      fill(entries[index], name, rule_for_symbol(symbol), is_per_thread(symbol), real);
    }
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

bool is_stub(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(capgraph_entry_stubs) <
         std::size_t{CAPGRAPH_STUB_COUNT} * CAPGRAPH_STUB_BYTES;
}

void* stand_in_for(std::string_view name, void* real, bool per_thread, const CallRule& rule,
                   bool resolved) noexcept {
  if (real == nullptr || is_stub(real) || rule.is_query()) return real;
  try {
    Table& stubs = table();
    const std::lock_guard lock(Table::mutex);
    std::size_t& index = stubs.stubs[{real, &rule, per_thread, resolved}];
    if (index == 0 && stubs.used < entries.size()) {
      entries[stubs.used].resolved = resolved;
      fill(entries[stubs.used], name, rule, per_thread, real);
      index = stubs.used++;
    }
    if (index != 0) return capgraph_entry_stubs + (index * CAPGRAPH_STUB_BYTES);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): handled below.
  }
  stand_aside("it has no room for more of the driver's functions.");
  return real;
}

}  // namespace

void* stand_in_for_symbol(const char* symbol, void* real) noexcept {
  return stand_in_for(base_name(symbol), real, is_per_thread(symbol), rule_for_symbol(symbol),
                      false);
}

void* stand_in_for_resolved(std::string_view name, void* real, bool per_thread,
                            const CallRule& rule) noexcept {
  return stand_in_for(name, real, per_thread, rule, true);
}

const EntryPoint* entry_point(unsigned index) noexcept {
  const EntryPoint& entry = entries[index];
  return entry.real.load(std::memory_order_acquire) != nullptr || resolve_exported(index) ? &entry
                                                                                          : nullptr;
}

}  // namespace capgraph::detail
