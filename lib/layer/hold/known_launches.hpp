#pragma once

#include "layer/driver/device_set.hpp"
#include "tape/kernel_launch.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

// A launch is held only if one like it has succeeded, so that an error still appears at the launch
// that causes it. This is the record of those that have.
namespace capgraph::detail {

/// What must be just as in the earlier launch. It compares and hashes as bytes.
struct LaunchKind {
  static constexpr std::uint32_t unpacked = UINT32_MAX;

  const void* handle = nullptr;  ///< As the program gave it: a `CUfunction` or a `CUkernel`.
  CUcontext context = nullptr;
  std::array<std::uint32_t, 3> block{};
  std::uint32_t packed_bytes = unpacked;  ///< Of the arguments, if they come in one buffer.
  LaunchAttributes attributes;

  bool operator==(const LaunchKind& other) const noexcept {
    return std::memcmp(this, &other, sizeof other) == 0;
  }
};

struct KnownLaunch {
  CUfunction function = nullptr;
  const std::uint32_t* sizes = nullptr;  ///< Of its parameters.
  std::uint32_t count = 0;
  std::uint32_t most_shared_bytes = 0;
  std::uint64_t most_blocks = 0;     ///< 0 while none is known to be legal.
  const char* never_held = nullptr;  ///< Why not, as the cause of a cut.
  dim3 required_cluster;
  CUdevice device = 0;
  CUmodule module = nullptr;
  CUlibrary library = nullptr;  ///< Null if it isn't known to have one.

  /// Whether the driver is sure to accept this launch of the same kind.
  [[nodiscard]] bool covers(const KernelLaunch& launch) const noexcept;
};

/// One thread's view of the record, which it reads without a lock.
class KnownLaunches {
 public:
  /// Null if no such launch has succeeded. Valid until the next call.
  [[nodiscard]] const KnownLaunch* find(const LaunchKind& kind, const KernelLaunch& launch);

  /// Counts a launch, and tells whether its kernel and block have had too few for a loop. Some
  /// share a count.
  [[nodiscard]] bool count_and_tell_if_rare(const KernelLaunch& launch) noexcept;

 private:
  struct Slot {
    std::uint64_t generation = 0;
    LaunchKind kind;
    KnownLaunch known;
  };

  static constexpr std::size_t slot_count = 512;
  [[nodiscard]] static std::size_t slot_of(const KernelLaunch& launch) noexcept;

  std::vector<Slot> slots_;  ///< Empty until the thread first holds.
  std::array<unsigned char, slot_count> uses_{};
};

/// Notes a launch that has just succeeded, in the current context.
void learn_launch(const LaunchKind& kind, const KernelLaunch& launch) noexcept;

/// Some of the known launches.
struct LaunchMatch {
  std::function<bool(const LaunchKind&, const KnownLaunch&)> test;
  /// If set, only launches of this `CUkernel` or `CUfunction` can pass, which makes them quick to
  /// find.
  const void* handle = nullptr;
  bool is_kernel =
      false;  ///< Then so can any launch that named a `CUfunction`, which may be this one's.
};

struct StaleLaunches {
  DeviceSet devices;                  ///< Where any of them may still be held.
  std::vector<CUfunction> functions;  ///< The caller must drop every executable that names one.
};

/// The record is also how an unloaded module's functions are found.
[[nodiscard]] StaleLaunches forget_launches(const LaunchMatch& matches);

/// Launches with more dynamic shared memory than this must succeed once more before any is held.
/// Their executables stay good.
[[nodiscard]] StaleLaunches limit_shared_memory(const LaunchMatch& matches, std::uint32_t bytes);

}  // namespace capgraph::detail
