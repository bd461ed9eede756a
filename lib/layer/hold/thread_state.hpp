#pragma once

#include "layer/hold/gatherer.hpp"
#include "layer/hold/known_launches.hpp"
#include "layer/hold/recordability.hpp"

#include <atomic>
#include <optional>

namespace capgraph::detail {

/// All that the layer keeps for a thread that defers. Other threads use only its gatherer. It is
/// never destroyed: a later thread reuses it.
class ThreadState {
 public:
  void open(LayerScope& scope) noexcept;

  /// The end of the last scope sends what is held.
  void close(LayerScope& scope) noexcept;

  /// Null if none is open.
  [[nodiscard]] LayerScope* innermost_scope() const noexcept { return scopes_.innermost(); }

  /// For what happened without the gatherer: a wait, or a launch that wasn't held.
  void add(const Record& record) noexcept {
    gatherer.undisturbed([&] { scopes_.add(record); });
  }

  /// It has waited for the GPU, for this long. That is when the GPU is likeliest to be idle.
  void note_wait(Record::Duration blocked) noexcept;

  /// It is launching in this context, which is current.
  void note_context(CUcontext context) noexcept {
    if (context == context_) return;
    const InsideLayer inside;
    CUdevice device = 0;
    if (real_driver().ctx_get_device(&device) != CUDA_SUCCESS) return;
    context_ = context;
    devices_ |= DeviceSet(device);
  }
  [[nodiscard]] bool drives_several_devices() const noexcept { return devices_.has_several(); }

  /// Sends, and makes it ready for another thread.
  void retire() noexcept;

 private:
  Scopes scopes_;
  CUcontext context_ = nullptr;
  DeviceSet devices_;

 public:
  Gatherer gatherer{scopes_};
  KnownLaunches known;
  std::optional<RecordabilityCheck> check;
  LayerScope own_scope;  ///< For the C functions.
  int own_scope_depth = 0;
  LayerScope whole_thread;  ///< For `capgraph-run`.

  std::atomic<bool> in_use{true};
  ThreadState* next = nullptr;
};

}  // namespace capgraph::detail
