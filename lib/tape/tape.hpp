#pragma once

#include "cuda/driver.hpp"

#include <capgraph/detail/kernel_call.hpp>
#include <capgraph/launch_config.hpp>

#include <cstddef>
#include <vector>

namespace capgraph::detail {

/// The launches, copies and memsets of one run of a body, held on the host.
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
    Step(Kind its_kind, const LaunchConfig& its_config, KernelRef its_kernel,
         const Arguments& arguments, std::size_t first_byte, std::size_t end_byte) noexcept
        : kind(its_kind),
          config(its_config),
          kernel(its_kernel),
          sizes(arguments.sizes),
          count(arguments.count),
          begin(first_byte),
          end(end_byte) {}

    Kind kind;
    LaunchConfig config;
    KernelRef kernel;
    const std::uint32_t* sizes;
    std::uint32_t count;
    std::size_t begin;  ///< Of its arguments, in the tape's bytes.
    std::size_t end;
  };

  /// Keeps its memory.
  void clear() noexcept;

  void add_kernel(const LaunchConfig& config, KernelRef kernel, const Arguments& arguments);
  void add_transfer(Kind kind, const Transfer& transfer);

  [[nodiscard]] const std::vector<Step>& steps() const noexcept { return steps_; }
  [[nodiscard]] Transfer transfer(const Step& step) const;

  /// Valid until the next call.
  [[nodiscard]] void** arguments(const Step& step);

  /// Whether the two differ only in what can be patched.
  [[nodiscard]] bool same_form(const Tape& other) const;

  /// For tapes of the same form.
  [[nodiscard]] bool same_step(const Tape& other, std::size_t index) const;

  /// Hands every step to the driver.
  void play(CUstream stream, Place place);

 private:
  void add(Kind kind, const LaunchConfig& config, KernelRef kernel, const Arguments& arguments);

  std::vector<Step> steps_;
  std::vector<std::byte> bytes_;  // Its size is its capacity: the last step says how much is used.
  std::vector<void*> pointers_;
};

}  // namespace capgraph::detail
