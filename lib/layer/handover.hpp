#pragma once

#include "layer/late_error.hpp"
#include "layer/stream_state.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

namespace capgraph::detail {

/// One segment on its way from a thread to the sender. Nothing depends on the sender's coming:
/// whoever next needs the segment to be with the driver sends it, if it is still here.
///
/// All members but `send` need the lock of the tape that owns it.
class Handover {
 public:
  struct Sent {
    SendResult result;
    std::chrono::nanoseconds saved;  ///< How much of the sending `finish` didn't wait for.
  };

  /// @param error hears at once of a launch that fails.
  explicit Handover(LateError& error) noexcept : error_(error) {}

  /// From `begin` to `finish`.
  [[nodiscard]] bool is_open() const noexcept { return stream_ != nullptr; }

  /// Takes the steps of `tape`, and leaves it empty. `stream` must live until `finish`.
  void begin(Tape& tape, std::size_t form, StreamState& stream) noexcept;

  /// Sends the segment, unless that has been done. For any thread, at any time.
  void send() noexcept;

  /// Whether the sender is busy with it, so that `finish` would wait.
  [[nodiscard]] bool is_being_sent() const noexcept { return stage_ == Stage::sending; }

  /// Returns once the segment is with the driver.
  [[nodiscard]] Sent finish() noexcept;

 private:
  enum class Stage : unsigned char { sent, waiting, sending };

  std::atomic<Stage> stage_{Stage::sent};
  LateError& error_;
  std::size_t form_ = 0;
  StreamState* stream_ = nullptr;
  SendResult result_;
  std::chrono::nanoseconds sending_time_{};
  std::mutex mutex_;  ///< Held while it is being sent.
  Tape tape_;
};

}  // namespace capgraph::detail
