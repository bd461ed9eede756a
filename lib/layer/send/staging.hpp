#pragma once

#include "layer/send/transfer_kernels.hpp"

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <optional>

namespace capgraph::detail {

class Staging;

/// One launch of one of the layer's own kernels.
struct OwnLaunch {
  CUfunction function;
  unsigned blocks;
  unsigned threads;
  const void* arguments;
  const std::uint32_t* argument_bytes;    ///< It lives as long as the process.
  const Staging* uploads_from = nullptr;  ///< Whose buffer it reads, if any.
};

/// The layer's own kernels in one context, and the pinned memory that they share with the host. It
/// is never destroyed: the driver takes both back with the context.
class Staging {
 public:
  using Signal = std::atomic<std::uint32_t>;
  using Mailbox = std::array<std::atomic<std::uint64_t>, std::size_t{FetchArguments::most_reads} *
                                                             FetchArguments::words_per_read>;
  static constexpr std::size_t mailbox_count = 16;
  /// A move of more has several blocks, and so can't signal.
  static constexpr std::size_t most_bytes_with_signal = 4096;

  /// All but the mailboxes belongs to the thread that has sole use of the GPU.
  struct Pinned {
    alignas(64) Signal owed_signal;    ///< For `OwedWait`.
    alignas(64) Signal result_signal;  ///< For the latest move to the host.
    alignas(64) std::array<Mailbox, mailbox_count> mailboxes;
    alignas(64) std::array<std::byte, staging_buffer_bytes> buffer;
  };

  /// Null until `set_up` has succeeded.
  [[nodiscard]] static Staging* of(CUcontext context) noexcept;

  /// Loading and pinning can wait for kernels, so this needs a `BuildPermit` for an idle context,
  /// and a `DriverAccess`. A context in which it has failed isn't tried again.
  static void set_up(CUcontext context, std::size_t memory_limit) noexcept;

  [[nodiscard]] static std::size_t total_bytes() noexcept;

  [[nodiscard]] Pinned& pinned() const noexcept { return *pinned_; }
  [[nodiscard]] CUdeviceptr on_device(const void* in_pinned) const noexcept;

  /// Copies to a place in the buffer that is aligned to a cache line, for a kernel to read.
  static void fill(std::byte* place, const void* from, std::size_t bytes) noexcept;

  /// These point to their arguments.
  [[nodiscard]] OwnLaunch fetch(const FetchArguments& arguments) const noexcept;
  [[nodiscard]] OwnLaunch move(const MoveArguments& arguments) const noexcept;

  /// The arguments of a launch, if it is a move from the buffer.
  [[nodiscard]] std::optional<MoveArguments> as_upload(const void* function,
                                                       const std::byte* arguments) const noexcept;

  /// The place that stands for one in the buffer, in memory of the same size on the GPU.
  [[nodiscard]] CUdeviceptr in_copy_of_buffer(CUdeviceptr in_buffer) const noexcept {
    return copy_of_buffer_ + offset_in_buffer(in_buffer);
  }

  /// A move of nothing, which only signals. It tells nothing of writes to the host's memory.
  [[nodiscard]] MoveArguments signal(const Signal& which, std::uint32_t number) const noexcept {
    return {0, 0, on_device(&which), number, 0, {}, 0};
  }

  /// Null if all are in use. A thread gets the same one each time if it can, which saves a patch.
  [[nodiscard]] Mailbox* take_mailbox() noexcept;
  void give_back(const Mailbox& mailbox) noexcept;

  /// Whether a kernel that can print, or assert, has been launched. Only the driver's own waits
  /// show what it prints. It needs a `DriverAccess`, and an idle context.
  [[nodiscard]] bool may_print() noexcept;

 private:
  [[nodiscard]] bool load() noexcept;
  [[nodiscard]] CUdeviceptr offset_in_buffer(CUdeviceptr address) const noexcept {
    return address - on_device(pinned_->buffer.data());
  }

  std::atomic<CUcontext> context_{nullptr};
  std::atomic<unsigned long long> usable_id_{0};  ///< A handle outlives a reset, but not an id.
  unsigned long long tried_id_ = 0;
  Pinned* pinned_ = nullptr;
  CUdeviceptr pinned_on_device_ = 0;
  CUdeviceptr copy_of_buffer_ = 0;
  CUfunction fetch_ = nullptr;
  CUfunction move_ = nullptr;
  bool may_print_ = false;
  std::array<std::atomic<bool>, mailbox_count> taken_{};
};

}  // namespace capgraph::detail
