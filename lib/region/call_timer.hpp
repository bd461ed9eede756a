#pragma once

#include "region/request.hpp"

#include <chrono>

namespace capgraph::detail {

/// Times one call for its region's `TimingPolicy`, and tells the user what that finds. It does
/// nothing for a call that mustn't depend on the clock.
class CallTimer {
 public:
  explicit CallTimer(const Request& request) : request_(request) {}

  /// Comes first. If it returns true, the call must run eagerly, and then call `ran_eagerly`.
  [[nodiscard]] bool wants_eager_run();
  void ran_eagerly();

  void recording_begins();
  void recording_ended();
  /// For a call that has launched an updated executable, and destroyed its recording.
  void launched(std::size_t nodes);

 private:
  using Clock = std::chrono::steady_clock;

  const Request& request_;
  RegionState& region_ = request_.region;
  bool timed_ = false;
  bool hidden_ = false;
  Clock::time_point start_;
};

}  // namespace capgraph::detail
