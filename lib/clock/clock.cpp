// The clock library: it stands in front of the C library's functions that tell the time.

#include "common/clock_interface.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>

namespace {

// Each of them takes at most two words, and returns one.
using Word = std::uintptr_t;
using Function = Word(Word, Word);

std::atomic<void (*)(const void*) noexcept> watcher{nullptr};

Word call(std::atomic<Function*>& next, const char* name, const void* caller, Word first,
          Word second) {
  if (const auto before_reading = watcher.load(std::memory_order_acquire)) before_reading(caller);
  Function* function = next.load(std::memory_order_relaxed);
  if (function == nullptr) next = function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
  return function(first, second);
}

}  // namespace

void capgraph_watch_clock(void (*before_reading)(const void* caller) noexcept) noexcept {
  watcher = before_reading;
}

#define CAPGRAPH_WATCH(name)                                                     \
  [[gnu::visibility("default")]] Word watched_##name(Word, Word) __asm__(#name); \
  Word watched_##name(Word first, Word second) {                                 \
    static std::atomic<Function*> next{nullptr};                                 \
    return call(next, #name, __builtin_return_address(0), first, second);        \
  }

CAPGRAPH_WATCH(clock)
CAPGRAPH_WATCH(clock_gettime)
CAPGRAPH_WATCH(ftime)
CAPGRAPH_WATCH(getrusage)
CAPGRAPH_WATCH(gettimeofday)
CAPGRAPH_WATCH(time)
CAPGRAPH_WATCH(times)
CAPGRAPH_WATCH(timespec_get)
