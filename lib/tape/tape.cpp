#include "tape/tape.hpp"

#include "cuda/kernel_ref.hpp"
#include "ops/issue.hpp"

#include <algorithm>
#include <cstring>

namespace capgraph::detail {
namespace {

/// Nearly all arguments have one of two sizes, and copies of a known size are single moves.
void copy_argument(std::byte* to, const void* from, std::uint32_t size) {
  if (size == 8) {
    std::memcpy(to, from, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, size);
  }
}

}  // namespace

void Tape::clear() noexcept { steps_.clear(); }

void Tape::add_kernel(const LaunchConfig& config, KernelRef kernel, const Arguments& arguments) {
  add(Kind::kernel, config, kernel, arguments);
}

void Tape::add_transfer(Kind kind, const Transfer& transfer) {
  Transfer operands = transfer;
  add(kind, {0, 0}, {}, ArgumentList<Transfer>(operands));
}

void Tape::add(Kind kind, const LaunchConfig& config, KernelRef kernel,
               const Arguments& arguments) {
  const std::size_t begin = steps_.empty() ? 0 : steps_.back().end;
  std::size_t end = begin;
  for (std::uint32_t i = 0; i < arguments.count; ++i) {
    const std::uint32_t size = arguments.sizes[i];
    if (end + size > bytes_.size()) bytes_.resize(2 * (end + size));
    copy_argument(&bytes_[end], arguments.values[i], size);
    end += size;
  }
  steps_.emplace_back(kind, config, kernel, arguments, begin, end);
}

Tape::Transfer Tape::transfer(const Step& step) const {
  Transfer operands{};
  std::memcpy(&operands, &bytes_[step.begin], sizeof operands);
  return operands;
}

void** Tape::arguments(const Step& step) {
  pointers_.resize(step.count);
  std::size_t at = step.begin;
  for (std::uint32_t i = 0; i < step.count; ++i) {
    pointers_[i] = &bytes_[at];
    at += step.sizes[i];
  }
  return pointers_.data();
}

bool Tape::same_form(const Tape& other) const {
  return std::equal(steps_.begin(), steps_.end(), other.steps_.begin(), other.steps_.end(),
                    [](const Step& a, const Step& b) {
                      return a.kind == b.kind &&
                             same(a.config.cluster_size(), b.config.cluster_size()) &&
                             a.config.is_cooperative() == b.config.is_cooperative() &&
                             a.config.is_programmatic() == b.config.is_programmatic() &&
                             a.config.priority_level() == b.config.priority_level();
                    });
}

bool Tape::same_step(const Tape& other, std::size_t index) const {
  const Step& a = steps_[index];
  const Step& b = other.steps_[index];
  const std::size_t size = a.end - a.begin;
  // An equal handle doesn't prove equal code for a kernel that can be unloaded.
  return a.kernel.handle == b.kernel.handle && !a.kernel.loaded_at_run_time() &&
         same(a.config.grid(), b.config.grid()) && same(a.config.block(), b.config.block()) &&
         a.config.shared_bytes() == b.config.shared_bytes() && size == b.end - b.begin &&
         (size == 0 || std::memcmp(&bytes_[a.begin], &other.bytes_[b.begin], size) == 0);
}

void Tape::play(CUstream stream, Place place) {
  for (const Step& step : steps_) {
    if (step.kind == Kind::kernel) {
      issue_kernel(stream, step.config, step.kernel, arguments(step), place);
    } else if (const Transfer t = transfer(step); step.kind == Kind::copy) {
      issue_copy(stream, t.to, t.from, t.bytes, place);
    } else {
      issue_memset(stream, t.to, static_cast<unsigned char>(t.from), t.bytes, place);
    }
  }
}

}  // namespace capgraph::detail
