// The loader's functions that the layer wraps, since they don't depend on who calls them.

#include "layer/driver/load_history.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/entry/entry_points.hpp"

#include <dlfcn.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

[[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  using namespace capgraph::detail;
  keep_used_driver();
  const unsigned long long unloads = count_loads().unloads;
  const int status = next_dlclose()(handle);
  try {
    if (count_loads().unloads != unloads) forget_unloaded_objects();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): its start notes each anew.
  }
  return status;
}

/// Programs find the driver's file by asking about one of its functions.
[[gnu::visibility("default")]] int dladdr(const void* address, Dl_info* info) noexcept {
  return capgraph::detail::next_dladdr()(capgraph::detail::without_stub(address), info);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
