#pragma once

#include "common/layer_interface.hpp"
#include "layer/driver_call.hpp"

#include <map>
#include <set>

namespace capgraph::detail {

/// Follows a keyed body's warm-up, to find the first call that a capture of its stream would
/// forbid, miss, or give another meaning. It writes its finding into the scope.
class RecordabilityCheck {
 public:
  explicit RecordabilityCheck(LayerScope& scope) noexcept : scope_(scope) {}

  [[nodiscard]] bool belongs_to(const LayerScope& scope) const noexcept {
    return &scope == &scope_;
  }

  /// @param stream the call's, if it has one.
  void see(const DriverCall& call, CUstream stream) noexcept;

  /// Follows `see` for a stream-ordered allocation that has succeeded.
  void see_allocated(CUdeviceptr address) { unfreed_.insert(address); }

  /// Checks what can be judged only at the body's end.
  void finish() noexcept;

 private:
  /// For each stream of the capture, how many of its operations come before some point.
  using Position = std::map<CUstream, std::uint64_t>;

  struct Event {
    Position position;
    bool needed_outside;  ///< Nothing in the body has waited for it.
  };

  void see_checked(const DriverCall& call, CUstream stream);
  void see_work(const DriverCall& call, CUstream stream);
  void see_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from);
  void see_record(const DriverCall& call, CUstream stream);
  void see_wait(const DriverCall& call, CUstream stream);
  void refuse(const char* call, const char* reason) noexcept;

  LayerScope& scope_;
  std::map<CUstream, Position> streams_;
  std::map<CUevent, Event> events_;
  std::set<CUdeviceptr> unfreed_;
};

}  // namespace capgraph::detail
