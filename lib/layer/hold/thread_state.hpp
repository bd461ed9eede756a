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

  /// Whether holding has been paying, or hasn't been measured.
  [[nodiscard]] bool holds() const noexcept { return scopes_.holds(); }

  [[nodiscard]] bool is_timed() const noexcept { return scopes_.is_timed(); }
  [[nodiscard]] bool is_known_loop() const noexcept { return scopes_.is_known_loop(); }

  [[nodiscard]] ThreadLog& log() noexcept { return scopes_.log(); }

  /// Sends what is held, and counts a launch that isn't, because `holds` was false.
  void add_plain_launch() noexcept {
    if (gatherer.needs_own_send()) gatherer.send_own(nullptr);
    scopes_.count_plain_launch();
  }

  /// For what happened without the gatherer: a wait, or a launch that wasn't held.
  void add(const Record& record) noexcept {
    gatherer.undisturbed([&] { scopes_.add(record); });
  }

  void count(std::size_t Savings::* saving) noexcept {
    gatherer.undisturbed([&] { scopes_.count(saving); });
  }

  /// It has waited for the GPU, since `watch` began. That is when the GPU is likeliest to be idle.
  void note_wait(Stopwatch& watch) noexcept;

  void note_event() noexcept;

  /// Whether it has recorded an event since its last wait, and so may be timing its launches.
  [[nodiscard]] bool follows_event() const noexcept { return follows_event_; }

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

  /// A copy of the scope that has counted the most: `capgraph-run`'s, or that of the C functions.
  [[nodiscard]] LayerScope counts_so_far() noexcept;

  /// Sends, and makes it ready for another thread.
  void retire() noexcept;

 private:
  Scopes scopes_;
  CUcontext context_ = nullptr;
  DeviceSet devices_;
  bool follows_event_ = false;
  int events_until_loop_ = 3;  ///< Like as many waits, that many show that the thread is in a loop.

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
