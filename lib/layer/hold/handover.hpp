#pragma once

#include "layer/hold/late_error.hpp"
#include "layer/hold/segment.hpp"
#include "layer/hold/sender.hpp"
#include "layer/send/stream_state.hpp"

#include <atomic>
#include <chrono>
#include <mutex>

namespace capgraph::detail {

/// One segment on its way from a thread to the sender. Nothing depends on the sender's coming:
/// whoever next needs the segment to be with the driver sends it, if it is still here.
///
/// All members but `send` need the lock of its gatherer.
class Handover final : public SenderJob {
 public:
  /// @param error hears at once of a launch that fails.
  explicit Handover(LateError& error) noexcept : error_(error) {}

  /// From `begin` to `finish`.
  [[nodiscard]] bool is_open() const noexcept { return stream_ != nullptr; }

  /// Takes the steps of `segment`, and leaves it empty. `stream` must live until `finish`.
  void begin(Segment& segment, StreamState& stream, const Record& record) noexcept;

  /// Sends the segment, unless that has been done. For any thread, at any time.
  void send() noexcept override;

  /// Whether the sender is busy with it, so that `finish` would wait.
  [[nodiscard]] bool is_being_sent() const noexcept { return stage_ == Stage::sending; }

  /// Returns once the segment is with the driver.
  [[nodiscard]] Record finish() noexcept;

 private:
  enum class Stage : unsigned char { sent, waiting, sending };

  std::atomic<Stage> stage_{Stage::sent};
  LateError& error_;
  StreamState* stream_ = nullptr;
  Record record_;
  std::mutex mutex_;  ///< Held while it is being sent.
  Segment segment_;
};

}  // namespace capgraph::detail
