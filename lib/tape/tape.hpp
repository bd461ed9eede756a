#pragma once

#include "tape/kernel_launch.hpp"

#include <algorithm>
#include <cstddef>
#include <vector>

// This room is compiled into the layer too, so it calls only the driver, and returns its statuses.
namespace capgraph::detail {

/// Launches, copies and memsets, held on the host.
class Tape {
 public:
  enum class Kind : unsigned char { kernel, copy, memset };

  /// The operands of a copy or a memset. An address that was freed and allocated again counts as
  /// changed, since a node holds on to the allocation.
  struct Transfer {
    CUdeviceptr to;
    CUdeviceptr from;  ///< For a memset, its value.
    std::size_t bytes;
    unsigned long long to_allocation;
    unsigned long long from_allocation;
  };

  struct Step {
    // So that it is built in place: zeroing or copying a step costs more than the rest of `add`.
    Step(Kind its_kind, const KernelLaunch& its_launch, const std::uint32_t* its_sizes,
         std::uint32_t its_count, std::size_t first_byte, std::size_t end_byte) noexcept
        : kind(its_kind),
          count(its_count),
          launch(its_launch),
          sizes(its_sizes),
          begin(first_byte),
          end(end_byte) {}

    Kind kind;
    std::uint32_t count;
    KernelLaunch launch;
    const std::uint32_t* sizes;  ///< Null if the arguments came packed in one buffer.
    std::size_t begin;           ///< Of its arguments, in the tape's bytes.
    std::size_t end;
  };

  /// Keeps its memory.
  void clear() noexcept { steps_.clear(); }

  /// Copies `other`, and allocates only if that is longer than any tape so far.
  void assign(const Tape& other);

  void add_kernel(const KernelLaunch& launch, const Arguments& arguments);
  void add_packed_kernel(const KernelLaunch& launch, const void* arguments, std::size_t bytes);
  void add_transfer(Kind kind, const Transfer& transfer);

  /// Moves the last step ahead of the one at `index`.
  void move_last_to(std::size_t index) noexcept;

  [[nodiscard]] KernelLaunch& launch(std::size_t index) noexcept { return steps_[index].launch; }

  [[nodiscard]] const std::vector<Step>& steps() const noexcept { return steps_; }
  [[nodiscard]] std::size_t argument_bytes() const noexcept {
    return steps_.empty() ? 0 : steps_.back().end;
  }
  [[nodiscard]] Transfer transfer(const Step& step) const noexcept;

  /// The step's arguments, one after another and unaligned.
  [[nodiscard]] std::byte* arguments(const Step& step) noexcept {
    return bytes_.data() + step.begin;
  }

  /// It points into the tape, until the next call.
  [[nodiscard]] CUDA_KERNEL_NODE_PARAMS kernel_params(const Step& step,
                                                      CUfunction function) noexcept;

  /// Whether the two differ only in what can be patched.
  [[nodiscard]] bool same_form(const Tape& other) const noexcept;

  /// For tapes of the same form.
  [[nodiscard]] bool same_step(const Tape& other, std::size_t index) const noexcept;

  /// Of all that a patch can change.
  [[nodiscard]] std::size_t hash(const Step& step) const noexcept;

  /// Hands one step to the driver.
  [[nodiscard]] CUresult issue(const Step& step, CUstream stream, const TapeDriver& driver);

 private:
  void add(Kind kind, const KernelLaunch& launch, const Arguments& arguments);
  std::byte* make_room(std::size_t begin, std::size_t bytes);

  std::vector<Step> steps_;
  std::vector<std::byte> bytes_;  // Its size is its capacity: the last step says how much is used.
  std::vector<void*> pointers_;   // Long enough for any step.
  std::size_t packed_bytes_ = 0;
  std::array<void*, 5> extra_{};
};

/// What an executable takes on the device or on the host, whichever holds more. Fitted to an H200,
/// whose device holds 0.10 MB for one kernel, 0.37 MB for 100 and 2.7 MB for 1000.
constexpr std::size_t estimated_executable_bytes(std::size_t nodes) noexcept {
  return std::max(110'000 + (2'700 * nodes), 5'500 * nodes);
}

/// What more it takes if it is patched to follow tapes. Its graph is then kept too, and holds the
/// arguments, as do the tape and a copy of that.
inline std::size_t estimated_tape_bytes(const Tape& tape) noexcept {
  return (tape.argument_bytes() * 4) + (tape.steps().size() * 2'000);
}

}  // namespace capgraph::detail
