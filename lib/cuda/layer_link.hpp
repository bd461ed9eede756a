#pragma once

#include "common/layer_interface.hpp"

#include <capgraph/place.hpp>

// The library's side of the optional driver layer.
namespace capgraph::detail {

/// Null if the layer isn't loaded.
[[nodiscard]] const LayerInterface* layer() noexcept;

/// Whether the layer is loaded and deferring. If it has had to stand aside, this warns, once.
[[nodiscard]] bool layer_defers(Place place) noexcept;

/// Only the first call warns.
void warn_layer_stood_aside(const char* reason, Place place) noexcept;

/// Marks calls that the library makes only outside capture, where it has another way inside. So
/// they don't keep a keyed body from being recorded.
class EagerOnlyCalls {
 public:
  EagerOnlyCalls() noexcept {
    if (layer_ != nullptr) layer_->exempt(1);
  }
  EagerOnlyCalls(const EagerOnlyCalls&) = delete;
  EagerOnlyCalls& operator=(const EagerOnlyCalls&) = delete;
  ~EagerOnlyCalls() {
    if (layer_ != nullptr) layer_->exempt(-1);
  }

 private:
  const LayerInterface* layer_ = layer();
};

}  // namespace capgraph::detail
