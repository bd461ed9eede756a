#pragma once

#include "common/pointers.hpp"
#include "common/recent_keys.hpp"
#include "layer/send/transfer_kernels.hpp"

#include <array>

namespace capgraph::detail {

/// As many small ranges as one launch can fetch.
struct Reads {
  std::array<AddressRange, FetchArguments::most_reads> ranges{};
  std::size_t count = 0;

  /// Does nothing if it is full.
  void add(AddressRange range) noexcept {
    if (count < ranges.size()) ranges[count++] = range;
  }
  [[nodiscard]] const AddressRange* begin() const noexcept { return ranges.data(); }
  [[nodiscard]] const AddressRange* end() const noexcept { return ranges.data() + count; }
};

/// Learns which reads follow a wait, before the GPU is given anything more. A wait is known by the
/// last kernel before it, and by how many waits there have been since a read.
class ReadHabits {
 public:
  /// The host is about to wait for launches, which end with this kernel.
  /// @param reads the wait is itself a read.
  /// @returns the reads that followed it the last two times.
  [[nodiscard]] Reads begin_wait(const void* kernel, bool reads) noexcept;

  /// A read of the idle GPU.
  void note_read(AddressRange range) noexcept;

 private:
  struct Habit {
    Reads reads;
    bool has_recurred = false;
  };

  void end_wait() noexcept;

  RecentValues<64, Habit> habits_;
  std::size_t wait_ = 1;
  Reads following_;
  std::size_t waits_since_read_ = 0;
};

}  // namespace capgraph::detail
