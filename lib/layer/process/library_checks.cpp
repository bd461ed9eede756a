#include "layer/process/library_checks.hpp"

#include "common/loaded_libraries.hpp"
#include "layer/driver/function_list.hpp"
#include "layer/driver/load_history.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/process/exposure.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <string>

namespace capgraph::detail {
namespace {

std::atomic<bool> nccl{false};

/// These give a stream work through private entry points of the driver.
bool has_private_way_in(std::string_view file) {
  // Nsight Compute loads OptiX into every program.
  return (starts_with(file, "libnvoptix.so") && !is_loaded("libcuda-injection.so")) ||
         starts_with(file, "libnvcuvid.so") || starts_with(file, "libnvidia-encode.so") ||
         starts_with(file, "libnvidia-opticalflow.so");
}

/// These let other processes, or other hardware, read and write the GPU's memory.
bool shares_memory(std::string_view file) {
  constexpr std::array<std::string_view, 9> names = {"libmpi",     "libibverbs", "libfabric",
                                                     "libucp",     "libuct",     "libgdrapi",
                                                     "libnvshmem", "libcufile",  "libnccl"};
  return std::any_of(names.begin(), names.end(),
                     [&](std::string_view name) { return starts_with(file, name); });
}

/// The layer redirects a library's references when the library calls `__gmon_start__`. One that
/// hasn't is still being loaded, or never makes that call and may have used them already.
bool may_run_unredirected(const LoadedObject& object) {
  if (object.is_program() || object.is_driver() || object.is_layer() || has_started(object)) {
    return false;
  }
  bool reaches_driver = false;
  object.for_each_reference([&](const LoadedObject::Reference& reference) {
    const char* const symbol = reference.symbol;
    reaches_driver |= is_named_like_driver(symbol)
                          ? line_of_symbol(symbol) || driver_export(symbol) != nullptr
                          : has_deep_binding() && finds_symbols(symbol);
  });
  return reaches_driver;
}

LibraryVerdict look_at_libraries() {
  static auto& texts = *new std::set<std::string>;
  LibraryVerdict verdict;
  for (const LoadedObject& object : loaded_objects()) {
    const auto about = [&](const char* rest) {
      return texts.insert(std::string(object.file_name()) + rest).first->c_str();
    };
    if (starts_with(object.file_name(), "libnccl.so")) note_nccl();
    if (shares_memory(object.file_name())) note_exposure(Exposure::sharing);
    if (has_private_way_in(object.file_name())) {
      verdict.stop = about(" uses streams in a way that it can't see.");
    } else if (may_run_unredirected(object)) {
      verdict.pause = about(
          " may call the driver unseen, so launches aren't deferred. Unless it was only being "
          "loaded, link it without -nostartfiles or -init, and the program without -pg.");
    }
  }
  return verdict;
}

}  // namespace

LibraryVerdict check_libraries() noexcept {
  static std::atomic<unsigned long long> passed{0};
  const LoadCounts counts = count_loads();
  const unsigned long long changes = counts.loads + counts.unloads + count_starts();
  if (passed.load(std::memory_order_acquire) == changes) return {};
  try {
    return while_loaded([&] {
      static std::mutex mutex;
      static unsigned long long checked = 0;
      static LibraryVerdict verdict;
      const std::lock_guard lock(mutex);
      if (checked != changes) verdict = look_at_libraries();
      checked = changes;
      if (verdict.stop == nullptr && verdict.pause == nullptr) passed = changes;
      return verdict;
    });
  } catch (const std::bad_alloc&) {
    return {"memory ran out."};
  }
}

bool has_nccl() noexcept { return nccl; }
void note_nccl() noexcept { nccl = true; }

}  // namespace capgraph::detail
