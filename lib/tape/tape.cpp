#include "tape/tape.hpp"

#include "common/hash.hpp"
#include "common/kernel_info.hpp"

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

std::uint64_t pair(unsigned low, unsigned high) { return low | std::uint64_t{high} << 32U; }

}  // namespace

void Tape::assign(const Tape& other) {
  if (const std::size_t used = other.argument_bytes()) {
    std::memcpy(make_room(0, used), other.bytes_.data(), used);
  }
  pointers_.resize(std::max(pointers_.size(), other.pointers_.size()));
  steps_ = other.steps_;
}

std::byte* Tape::make_room(std::size_t begin, std::size_t bytes) {
  if (begin + bytes > bytes_.size()) bytes_.resize(begin + bytes + ((begin + bytes) / 2));
  return bytes_.data() + begin;
}

void Tape::add_kernel(const KernelLaunch& launch, const Arguments& arguments) {
  add(Kind::kernel, launch, arguments);
}

void Tape::add_packed_kernel(const KernelLaunch& launch, const void* arguments, std::size_t bytes) {
  const std::size_t begin = argument_bytes();
  if (bytes > 0) std::memcpy(make_room(begin, bytes), arguments, bytes);
  steps_.emplace_back(Kind::kernel, launch, nullptr, 0, begin, begin + bytes);
}

void Tape::add_transfer(Kind kind, const Transfer& transfer) {
  Transfer operands = transfer;
  add(kind, {}, ArgumentList<Transfer>(operands));
}

void Tape::add(Kind kind, const KernelLaunch& launch, const Arguments& arguments) {
  const std::size_t begin = argument_bytes();
  std::size_t end = begin;
  for (std::uint32_t i = 0; i < arguments.count; ++i) {
    const std::uint32_t size = arguments.sizes[i];
    copy_argument(make_room(end, size), arguments.values[i], size);
    end += size;
  }
  if (arguments.count > pointers_.size()) pointers_.resize(arguments.count);
  steps_.emplace_back(kind, launch, arguments.sizes, arguments.count, begin, end);
}

void Tape::move_last_to(std::size_t index) noexcept {
  const auto place = steps_.begin() + static_cast<std::ptrdiff_t>(index);
  Step& last = steps_.back();
  const std::size_t size = last.end - last.begin;
  // A rotation of bytes would take as long as several launches.
  std::array<std::byte, 64> piece{};
  for (std::size_t done = 0; done < size; done += piece.size()) {
    const std::size_t bytes = std::min(piece.size(), size - done);
    std::byte* const to = &bytes_[place->begin + done];
    std::memcpy(piece.data(), &bytes_[last.begin + done], bytes);
    std::memmove(to + bytes, to, last.begin - place->begin);
    std::memcpy(to, piece.data(), bytes);
  }
  last.begin = place->begin;
  last.end = last.begin + size;
  std::rotate(place, steps_.end() - 1, steps_.end());
  for (auto step = place + 1; step != steps_.end(); ++step) {
    step->begin += size;
    step->end += size;
  }
}

Tape::Transfer Tape::transfer(const Step& step) const noexcept {
  Transfer operands{};
  std::memcpy(&operands, &bytes_[step.begin], sizeof operands);
  return operands;
}

CUDA_KERNEL_NODE_PARAMS Tape::kernel_params(const Step& step, CUfunction function) noexcept {
  const KernelLaunch& k = step.launch;
  CUDA_KERNEL_NODE_PARAMS params{function,  k.grid.x,  k.grid.y,  k.grid.z,
                                 k.block.x, k.block.y, k.block.z, k.shared_bytes,
                                 nullptr,   nullptr,   nullptr,   nullptr};
  if (step.end == step.begin) return params;
  if (step.sizes == nullptr) {
    packed_bytes_ = step.end - step.begin;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own markers.
    extra_ = {CU_LAUNCH_PARAM_BUFFER_POINTER, &bytes_[step.begin], CU_LAUNCH_PARAM_BUFFER_SIZE,
              &packed_bytes_, nullptr};
    params.extra = extra_.data();
    return params;
  }
  std::size_t at = step.begin;
  for (std::uint32_t i = 0; i < step.count; ++i) {
    pointers_[i] = bytes_.data() + at;
    at += step.sizes[i];
  }
  params.kernelParams = pointers_.data();
  return params;
}

bool Tape::same_form(const Tape& other) const noexcept {
  return std::equal(steps_.begin(), steps_.end(), other.steps_.begin(), other.steps_.end(),
                    [](const Step& a, const Step& b) {
                      return a.kind == b.kind && a.launch.attributes == b.launch.attributes;
                    });
}

bool Tape::same_step(const Tape& other, std::size_t index) const noexcept {
  const Step& a = steps_[index];
  const Step& b = other.steps_[index];
  const std::size_t size = a.end - a.begin;
  // An equal handle doesn't prove equal code for a kernel that can be unloaded.
  return a.launch.kernel.handle == b.launch.kernel.handle &&
         !a.launch.kernel.loaded_at_run_time() && same(a.launch.grid, b.launch.grid) &&
         same(a.launch.block, b.launch.block) && a.launch.shared_bytes == b.launch.shared_bytes &&
         (a.sizes == nullptr) == (b.sizes == nullptr) && size == b.end - b.begin &&
         (size == 0 || std::memcmp(&bytes_[a.begin], &other.bytes_[b.begin], size) == 0);
}

std::size_t Tape::hash(const Step& step) const noexcept {
  const KernelLaunch& k = step.launch;
  std::size_t result = mix(reinterpret_cast<std::uintptr_t>(k.kernel.handle), 0);
  result = mix(result, pair(k.grid.x, k.grid.y | k.grid.z << 16U));
  result = mix(result, pair(k.block.x | k.block.y << 11U | k.block.z << 22U, k.shared_bytes));
  return mix_bytes(result, bytes_.data() + step.begin, step.end - step.begin);
}

CUresult Tape::issue(const Step& step, CUstream stream, const TapeDriver& driver) {
  if (step.kind == Kind::kernel) {
    const CUDA_KERNEL_NODE_PARAMS params =
        kernel_params(step, driver.function_of(step.launch.kernel));
    return step.launch.issue(driver.cuda, stream, params.func, params.kernelParams, params.extra);
  }
  const Transfer t = transfer(step);
  return step.kind == Kind::copy
             ? driver.cuda.memcpy_async(t.to, t.from, t.bytes, stream)
             : driver.cuda.memset_async(t.to, static_cast<unsigned char>(t.from), t.bytes, stream);
}

}  // namespace capgraph::detail
