#include "cuda/layer_link.hpp"

#include "base/log.hpp"

#include <dlfcn.h>

#include <atomic>

namespace capgraph::detail {
namespace {

struct Link {
  bool loaded;
  const LayerInterface* functions;
};

const Link& link() noexcept {
  static const Link found = []() -> Link {
    const auto ask = reinterpret_cast<decltype(&capgraph_layer_interface)>(
        dlsym(RTLD_DEFAULT, "capgraph_layer_interface"));
    if (ask != nullptr) return {true, ask(layer_interface_version)};
    dlerror();
    return {false, nullptr};
  }();
  return found;
}

}  // namespace

const LayerInterface* layer() noexcept { return link().functions; }

bool layer_defers(Place place) noexcept {
  const Link& found = link();
  if (!found.loaded) return false;
  const char* const reason =
      found.functions != nullptr
          ? found.functions->why_inactive()
          : "the layer defers nothing here, because it is of another release than this capgraph. "
            "Use the two from one installation.";
  if (reason == nullptr) return true;
  if (*reason != '\0') warn_layer_stood_aside(reason, place);
  return false;
}

void warn_layer_stood_aside(const char* reason, Place place) noexcept {
  static std::atomic<bool> warned{false};
  if (!warned.exchange(true)) log(LogLevel::warn, place, reason);
}

}  // namespace capgraph::detail
