#pragma once

#include "layer/hold/handover.hpp"
#include "layer/hold/policy/handover_policy.hpp"
#include "layer/hold/scopes.hpp"

#include <memory>

namespace capgraph::detail {

/// Gets one thread's segments to the driver in order, by sending them or by handing them over, and
/// gives their records to its scopes. Its members need the gatherer's lock, unless they say not.
class Delivery {
 public:
  explicit Delivery(Scopes& scopes) noexcept : scopes_(scopes) {}

  /// Of the latest segment, or null. Only its own thread changes it, and may ask without the lock.
  [[nodiscard]] StreamState* stream() const noexcept { return stream_.get(); }

  /// Makes this the stream of the next segment, on its own thread. Null if none can be held on it.
  [[nodiscard]] StreamState* prepare(CUstream stream, CUcontext context) noexcept;

  /// Returns once the segment, which may be empty, and all before it are with the driver.
  /// @param record what the gatherer knows of it.
  void send(Segment& segment, Record record, bool on_own_thread) noexcept;

  /// Leaves the segment to the sender, if that is likely to pay.
  [[nodiscard]] bool hand_over(Segment& segment, const Record& record) noexcept;

  /// Orders its own per-thread stream after what another thread has sent for it.
  void rejoin() noexcept;

  /// Whether `send` would wait for the sender. It needs no lock.
  [[nodiscard]] bool is_being_sent() const noexcept { return handover_.is_being_sent(); }

  /// The failure of a launch that was sent after its call had returned, once. It needs no lock.
  [[nodiscard]] CUresult take_error() noexcept { return error_.take(); }

  void forget_habits() noexcept { policy_ = {}; }

  /// Makes it ready for another thread. Everything must have been sent.
  void reset() noexcept;

 private:
  void finish_handover() noexcept;
  void note(const Record& record) noexcept;

  Scopes& scopes_;
  std::shared_ptr<StreamState> stream_;
  bool must_rejoin_ = false;
  LateError error_;
  HandoverPolicy policy_;
  alignas(64) Handover handover_{error_};
};

}  // namespace capgraph::detail
