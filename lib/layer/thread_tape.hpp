#pragma once

#include "layer/handover.hpp"
#include "layer/handover_policy.hpp"
#include "layer/known_launches.hpp"
#include "layer/recordability.hpp"
#include "layer/scopes.hpp"
#include "layer/segment_sizer.hpp"
#include "layer/stream_state.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

namespace capgraph::detail {

/// A launch that may be held.
struct HeldLaunch {
  CUstream stream;
  CUcontext context;
  const KernelLaunch& launch;
  const KnownLaunch& known;
  void** arguments;  ///< Or, if `packed_bytes` is set, their one buffer.
  std::uint32_t packed_bytes;
};

/// A memset or a copy that may be held.
struct HeldTransfer {
  CUstream stream;
  CUcontext context = nullptr;
  Tape::Kind kind = Tape::Kind::memset;
  Tape::Transfer operands{};
};

/// The launches that one thread holds. They are all for one stream, so a thread's work reaches the
/// driver in the order in which it was issued. It is never destroyed: a later thread reuses it.
///
/// No thread takes the lock of one of these while it holds another's.
class ThreadTape {
 public:
  ThreadTape();

  // For its own thread.

  void open(LayerScope& scope) noexcept;
  void close(LayerScope& scope) noexcept;
  [[nodiscard]] const Scopes& scopes() const noexcept { return scopes_; }

  /// Adds to the segment that is being gathered. False if there is none for this stream.
  /// @param held a `HeldLaunch` or a `HeldTransfer`.
  template <class Held>
  [[nodiscard]] bool append(const Held& held) noexcept;

  /// Begins a segment, on a stream that isn't capturing. False if the launch must go to the driver.
  template <class Held>
  [[nodiscard]] bool begin_segment(const Held& held) noexcept;

  /// Whether it has held a launch since its own last call that sent them. Another thread may have
  /// ended that burst since.
  [[nodiscard]] bool needs_own_send() const noexcept {
    return needs_own_send_.load(std::memory_order_relaxed);
  }

  /// Whether its latest launches were for another stream than this.
  [[nodiscard]] bool was_on_other_stream(CUstream stream, CUcontext context) const noexcept;

  /// @param cause for the user; null for one that isn't worth counting.
  void send_own(const char* cause) noexcept;

  void note_wait() noexcept { has_waited_.store(true, std::memory_order_relaxed); }

  /// The failure of a launch that was sent after its call had returned, once.
  [[nodiscard]] CUresult take_error() noexcept { return error_.take(); }

  /// Sends, and makes it ready for another thread.
  void retire() noexcept;

  KnownLaunches known;
  std::optional<RecordabilityCheck> check;
  LayerScope own_scope;  ///< For the C functions.
  int own_scope_depth = 0;
  LayerScope whole_thread;  ///< For `capgraph-run`.

  // For other threads.

  /// Also while a segment that was handed over may not have reached the driver.
  [[nodiscard]] bool is_holding() const noexcept { return held_on_.load() != nullptr; }

  /// Whether work on the calling thread's `stream` comes after what is held.
  /// @param any_device the work may be ordered with another device's default stream.
  [[nodiscard]] bool precedes(CUstream stream, bool any_device) const noexcept;

  void send_from_elsewhere(const char* cause) noexcept;

  /// The same, but gives up after a second if its thread, or the sender, is stuck in a send.
  /// Returns whether it sent.
  [[nodiscard]] bool send_at_exit() noexcept;

  /// For the sender. It takes no lock of the tape's, so the tape's thread goes on launching.
  void send_handed_over() noexcept { handover_.send(); }

  /// Forgets where its bursts of launches have ended.
  void forget_bursts() noexcept;

  /// For the progress thread, once a tick: sends what has been held for too long.
  /// @returns whether the thread has launched since the last tick, or still holds launches.
  bool check_progress(std::chrono::nanoseconds tick) noexcept;

  std::atomic<bool> in_use{true};
  ThreadTape* next = nullptr;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool add(const HeldLaunch& held) noexcept;
  [[nodiscard]] bool add(const HeldTransfer& held) noexcept;
  void send_full() noexcept;
  void send(bool on_own_thread) noexcept;
  void send_steps(bool on_own_thread) noexcept;
  void finish_handover() noexcept;
  void note_sent(const SendResult& result) noexcept;
  /// Ends the gathering of a segment, and returns how long that took.
  Clock::duration end_gathering() noexcept;
  void cut(const char* cause, bool on_own_thread) noexcept;
  void rejoin() noexcept;

  // What every call on every thread reads, apart from what changes with each launch.
  alignas(64) std::atomic<CUstream> held_on_{nullptr};
  std::atomic<CUdevice> device_{0};
  std::atomic<bool> blocking_{false};

  alignas(64) std::mutex mutex_;
  std::atomic<bool> needs_own_send_{false};  ///< In a burst, or not yet rejoined.
  std::atomic<bool> has_waited_{false};      ///< For the GPU, since its last burst began.
  LateError error_;
  std::atomic<std::uint64_t> launches_{0};
  std::atomic<std::uint64_t> segments_{0};
  std::shared_ptr<StreamState> stream_;  // Only its own thread changes it.
  Tape tape_;
  std::size_t form_ = 0;
  std::size_t limit_ = 0;
  Clock::time_point gathering_since_;
  bool must_rejoin_ = false;
  SegmentSizer sizer_;
  HandoverPolicy handover_policy_;
  Scopes scopes_;

  alignas(64) Handover handover_{error_};

  // The progress thread's own.
  alignas(64) std::uint64_t launches_at_tick_ = 0;
  std::uint64_t segments_at_tick_ = 0;
  int ticks_held_ = 0;
};

}  // namespace capgraph::detail
