#pragma once

#include "layer/send/staging.hpp"

#include <optional>

namespace capgraph::detail {

/// What a program has been told is finished on one stream, though the driver may not agree yet. The
/// layer *pays* that, by waiting, before any call that could tell. It never waits for later work,
/// since that may be waiting for the very call.
///
/// Its members need the lock of the gatherer that has it.
class OwedWait {
 public:
  /// A signal that must be put into a segment, ahead of this step.
  struct Insertion {
    std::size_t step;
    MoveArguments arguments;
  };

  /// The stream is idle, and nothing is owed.
  void begin(CUstream stream, CUcontext context, Staging& staging) noexcept;

  /// Everything on the stream has run.
  /// @param polled the driver hasn't been asked, so it may not know.
  void note_finished(bool polled) noexcept;

  /// The stream has more work, so nobody may expect it to be idle.
  void note_work() noexcept { owes_idle_ = false; }

  /// Owes a wait for all that was sent, and for this many steps of the segment being gathered.
  void postpone(std::size_t steps) noexcept;

  /// A transfer has been added to the segment, which now has this many steps. It is sure to end, so
  /// a wait that is owed just before it may as well wait for it too.
  void note_transfer(std::size_t steps) noexcept;

  /// The number for a step that writes `owed_signal`, and that the caller then passes to `owe`.
  [[nodiscard]] std::uint32_t next_signal() noexcept { return ++signals_; }

  /// That step ends a blocking upload, after which the program may expect the stream to be idle.
  void owe(std::uint32_t signal) noexcept {
    signal_ = signal;
    owes_idle_ = true;
  }

  /// Owes a wait for an event that was recorded when the stream was idle.
  void owe(CUevent event) noexcept { event_ = event; }

  /// Call it before a segment of this many steps is sent.
  [[nodiscard]] std::optional<Insertion> before_send(std::size_t steps) noexcept;

  [[nodiscard]] const Staging& staging() const noexcept { return *staging_; }

  [[nodiscard]] bool exists() const noexcept {
    return owes_idle_ || event_ != nullptr || is_for_work();
  }

  /// Whether what is held must be sent before `pay`.
  [[nodiscard]] bool is_for_work() const noexcept { return steps_ || signal_ != 0; }

  void pay() noexcept;

  // These are for any thread, without the lock. Only one wait is ever owed in a process.

  /// Whether some wait that `postpone` was given is still owed.
  [[nodiscard]] static bool has_postponed() noexcept;
  /// How often `pay` has met one.
  [[nodiscard]] static std::uint64_t count_payments() noexcept;
  /// It grows for as long as `pay` is waiting for the GPU.
  [[nodiscard]] static std::uint64_t count_polls() noexcept;

 private:
  [[nodiscard]] bool has_signalled() const noexcept;
  void forget_postponed() noexcept;

  CUstream stream_ = nullptr;
  CUcontext context_ = nullptr;
  Staging* staging_ = nullptr;
  std::optional<std::size_t> steps_;
  /// They count from the last time that the stream was idle, so that equal passes need no patch.
  std::uint32_t signals_ = 0;
  std::uint32_t signal_ = 0;  ///< That is owed, or zero.
  CUevent event_ = nullptr;
  unsigned sends_ = 0;
  bool owes_idle_ = false;
  bool has_postponed_ = false;
};

}  // namespace capgraph::detail
