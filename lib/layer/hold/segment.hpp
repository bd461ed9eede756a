#pragma once

#include "layer/hold/known_launches.hpp"
#include "tape/tape.hpp"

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

/// Steps that are sent together.
class Segment {
 public:
  /// These return false if memory has run out.
  [[nodiscard]] bool add(const HeldLaunch& held) noexcept;
  [[nodiscard]] bool add(const HeldTransfer& held) noexcept;

  /// Keeps its memory.
  void clear() noexcept {
    tape_.clear();
    form_ = 0;
  }

  [[nodiscard]] std::size_t size() const noexcept { return tape_.steps().size(); }
  [[nodiscard]] bool empty() const noexcept { return tape_.steps().empty(); }
  [[nodiscard]] Tape& tape() noexcept { return tape_; }

  /// A hash of all that a patch can't change.
  [[nodiscard]] std::size_t form() const noexcept { return form_; }

 private:
  Tape tape_;
  std::size_t form_ = 0;
};

}  // namespace capgraph::detail
