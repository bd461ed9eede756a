#pragma once

#include "common/layer_interface.hpp"
#include "layer/driver/driver_call.hpp"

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

  /// Runs one of the members below, unless a call has been refused already.
  template <class See>
  void see(const DriverCall& call, See see_call) noexcept {
    if (scope_.unrecordable_call != nullptr) return;
    try {
      streams_.try_emplace(scope_.checked_stream);
      see_call(*this);
    } catch (const std::bad_alloc&) {
      refuse(call.name(), "and memory ran out while it was checked.");
    }
  }

  void see_forbidden(const DriverCall& call) noexcept;

  /// It would become a node.
  void see_work(const DriverCall& call, CUstream stream);

  /// One side of a copy.
  struct Operand {
    CUdeviceptr address;   ///< 0 for an array.
    bool as_host = false;  ///< The call says that it is the host's.
  };
  void see_copy(const DriverCall& call, Operand to, Operand from);
  void see_free(const DriverCall& call, CUdeviceptr address);
  void see_record(const DriverCall& call, CUevent event);
  void see_wait(const DriverCall& call, CUevent event);

  /// Follows `see_work` for a stream-ordered allocation that has succeeded.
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

  void refuse(const char* call, const char* reason) noexcept;

  LayerScope& scope_;
  std::map<CUstream, Position> streams_;
  std::map<CUevent, Event> events_;
  std::set<CUdeviceptr> unfreed_;
};

}  // namespace capgraph::detail
