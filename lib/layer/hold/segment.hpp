#pragma once

#include "layer/hold/known_launches.hpp"
#include "layer/send/staging.hpp"
#include "layer/send/stream_state.hpp"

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

/// One of the layer's own kernels, in place of a transfer.
struct HeldOwnLaunch {
  CUstream stream;
  CUcontext context;
  OwnLaunch launch;
  /// For one that reads what the program hasn't asked for: whether no other thread can have freed
  /// that. A thread that makes it false then pays the debtor, and sends what is held.
  bool (*is_still_safe)() noexcept = nullptr;
};

/// Turns launches and transfers into steps that are sent together.
class Segment {
 public:
  /// These return false if memory has run out.
  [[nodiscard]] bool add(const HeldLaunch& held) noexcept;
  [[nodiscard]] bool add(const HeldTransfer& held) noexcept;
  [[nodiscard]] bool add(const HeldOwnLaunch& held) noexcept { return insert(size(), held.launch); }
  [[nodiscard]] bool insert(std::size_t index, const OwnLaunch& launch) noexcept;

  /// Where it has several uploads from the pinned buffer, has the first bring them all to the GPU,
  /// since each read of the host's memory keeps the GPU waiting. Call it last before a send.
  void batch_uploads() noexcept;

  /// Keeps its memory.
  void clear() noexcept {
    steps_.tape.clear();
    steps_.form = 0;
    steps_.own_kernels = 0;
    uploads_ = 0;
  }

  [[nodiscard]] std::size_t size() const noexcept { return steps_.tape.steps().size(); }
  [[nodiscard]] bool empty() const noexcept { return steps_.tape.steps().empty(); }
  [[nodiscard]] bool has_only_own_kernels() const noexcept { return steps_.own_kernels == size(); }
  [[nodiscard]] Steps& steps() noexcept { return steps_; }

 private:
  Steps steps_;
  std::size_t uploads_ = 0;
  const Staging* staging_ = nullptr;  ///< Of those.
};

}  // namespace capgraph::detail
