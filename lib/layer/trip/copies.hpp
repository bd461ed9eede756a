#pragma once

#include "layer/driver/driver_call.hpp"
#include "tape/tape.hpp"

#include <optional>

// Small transfers, done by the layer's own kernels as steps of the segment that their thread is
// gathering.
namespace capgraph::detail {

struct CopyCall {
  enum class Direction : unsigned char { upload, download, either };

  CUdeviceptr to;
  CUdeviceptr from;
  std::size_t bytes;
  Direction direction;  ///< As the program has stated it.
};

/// Empty if the call must go to the driver, which it is then ready for.
[[nodiscard]] std::optional<CUresult> join_host_copy(const DriverCall& call, const CopyCall& copy);

/// A memset, or a copy within the device. Their blocking forms return before the GPU has done them,
/// as the async ones do, except under settings that count as sharing. Returns whether it is held.
[[nodiscard]] bool join_device_transfer(const DriverCall& call, Tape::Kind kind,
                                        const Tape::Transfer& operands);

/// For any other transfer that goes straight to the driver.
void before_direct_transfer(const DriverCall& call) noexcept;

}  // namespace capgraph::detail
