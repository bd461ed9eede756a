#pragma once

#include <capgraph/detail/body_ref.hpp>
#include <capgraph/stream_ref.hpp>

namespace capgraph::detail {

/// What an operation knows of the deferred run that it is called in. Launches are all that the
/// layer defers, so a branch or loop that is to stay on the device asks to be recorded by itself.
class DeferredScope {
 public:
  DeferredScope(const DeferredScope&) = delete;
  DeferredScope& operator=(const DeferredScope&) = delete;

  /// Runs `work` in a region that records, and that belongs to the stream's place.
  /// @returns false, having done nothing, if this thread has no scope that wants to.
  static bool record_separately(const StreamRef& stream, BodyRef work);

  /// Whether this thread is in a warm-up that may lead to a recording of its whole body. That body
  /// must then make the calls that it would make while recorded: no part of it records or replays.
  [[nodiscard]] static bool in_warm_up() noexcept;

 protected:
  DeferredScope() noexcept;
  ~DeferredScope();

 private:
  [[nodiscard]] virtual bool precedes_recording() const noexcept = 0;
  virtual void record_part(const StreamRef& stream, BodyRef work) = 0;

  DeferredScope* outer_;
};

}  // namespace capgraph::detail
