#include "layer/entry_points.hpp"

#include "common/runtime_names.hpp"
#include "layer/availability.hpp"
#include "layer/driver_call.hpp"
#include "layer/entry_layout.hpp"
#include "layer/hooks.hpp"
#include "layer/real_driver.hpp"
#include "layer/this_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tuple>

// NOLINTNEXTLINE(modernize-avoid-c-arrays): defined in assembly.
extern "C" [[gnu::visibility("hidden")]] char capgraph_entry_stubs[];

namespace capgraph::detail {

__thread ThisThread this_thread;

namespace {

// NOLINTNEXTLINE(modernize-avoid-c-arrays): too long for std::array's deduction.
constexpr std::string_view listed[] = {
#define CAPGRAPH_DRIVER_FUNCTION(name) #name,
#include "layer/driver_functions.inc"
#undef CAPGRAPH_DRIVER_FUNCTION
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

/// "cuMemAlloc" for "cuMemAlloc_v2".
std::string_view base_name(std::string_view symbol) { return symbol.substr(0, symbol.find('_')); }

bool is_per_thread(std::string_view symbol) {
  const std::string_view suffix = symbol.substr(symbol.rfind('_') + 1);
  return suffix == "ptsz" || suffix == "ptds";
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
      fill(entries[index], name, rule_for(name), is_per_thread(symbol), real);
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

void* stand_in_for(std::string_view name, void* real, bool per_thread, bool known,
                   bool resolved) noexcept {
  const CallRule& rule = known ? rule_for(name) : rule_for_unknown(name);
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

bool is_listed(std::string_view symbol) noexcept {
  return std::binary_search(std::begin(listed), std::end(listed), symbol);
}

void* stand_in_for_symbol(const char* symbol, void* real) noexcept {
  return stand_in_for(base_name(symbol), real, is_per_thread(symbol), is_listed(symbol), false);
}

void* stand_in_for_resolved(std::string_view name, void* real, bool per_thread,
                            bool known) noexcept {
  return stand_in_for(name, real, per_thread, known, true);
}

CUresult DriverCall::forward(int count) const {
  std::array<Word, 11> a{};
  for (int i = 0; i < count; ++i) a[static_cast<std::size_t>(i)] = *address_of(i);
  // In both calling conventions, a function ignores the words that it doesn't take.
  using Function = CUresult(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
  const InsideLayer inside;
  return reinterpret_cast<Function*>(pass().target)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7],
                                                    a[8], a[9], a[10]);
}

/// Called by every stub.
extern "C" [[gnu::used]] Outcome capgraph_dispatch(unsigned index,
                                                   const DriverCall::Word* registers,
                                                   const DriverCall::Word* stack,
                                                   const void* caller) {
  const EntryPoint& entry = entries[index];
  if (entry.real.load(std::memory_order_acquire) == nullptr && !resolve_exported(index)) {
    return DriverCall::answer(CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND);
  }
  return handle(DriverCall(entry, registers, stack, caller));
}

}  // namespace capgraph::detail
