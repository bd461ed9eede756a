#include "layer/process/library_checks.hpp"

#include "common/loaded_libraries.hpp"
#include "layer/driver/function_list.hpp"
#include "layer/driver/loaded_objects.hpp"
#include "layer/driver/next_loader.hpp"
#include "layer/driver/real_driver.hpp"

#include <atomic>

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

/// The layer redirects a library's references when the library calls `__gmon_start__`. One that
/// doesn't may have used them before that.
bool may_run_unredirected(const LoadedObject& object, bool layer_hears_starts) {
  if (*object.path() == '\0' || object.is_driver() || object.is_layer()) return false;
  bool announces_itself = false;
  bool reaches_driver = false;
  object.for_each_reference([&](const LoadedObject::Reference& reference) {
    const char* const symbol = reference.symbol;
    announces_itself |= symbol[0] == '_' && std::string_view(symbol) == "__gmon_start__";
    reaches_driver |= is_named_like_driver(symbol)
                          ? line_of_symbol(symbol) || driver_export(symbol) != nullptr
                          : has_deep_binding() && finds_symbols(symbol);
  });
  return reaches_driver && !(announces_itself && layer_hears_starts);
}

}  // namespace

std::string check_new_libraries() {
  static std::atomic<unsigned long long> checked{0};
  const unsigned long long loads = count_loads().loads;
  if (checked.load(std::memory_order_acquire) == loads) return {};
  const bool layer_hears_starts = layer_answers("__gmon_start__");
  std::string cause;
  find_loaded_object([&](const LoadedObject& object) {
    if (starts_with(object.file_name(), "libnccl.so")) note_nccl();
    if (has_private_way_in(object.file_name())) {
      cause = std::string(object.file_name()) + " uses streams in a way that it can't see.";
    } else if (may_run_unredirected(object, layer_hears_starts)) {
      cause = std::string(object.file_name()) + " may have called the driver unseen. " +
              (layer_hears_starts ? "Link that library without -nostartfiles."
                                  : "Link the program without -pg.");
    }
    return !cause.empty();
  });
  if (cause.empty()) checked = loads;
  return cause;
}

bool has_nccl() noexcept { return nccl; }
void note_nccl() noexcept { nccl = true; }

}  // namespace capgraph::detail
