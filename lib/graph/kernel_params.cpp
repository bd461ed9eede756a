#include <capgraph/kernel_params.hpp>

#include "base/text.hpp"
#include "cuda/check.hpp"
#include "cuda/context.hpp"
#include "cuda/function.hpp"
#include "cuda/kernel_ref.hpp"

#include <cstring>

namespace capgraph {

KernelParams::KernelParams(detail::KernelRef kernel, const LaunchConfig& launch_config,
                           const detail::Arguments& arguments)
    : config(launch_config), kernel_(kernel) {
  sizes_.append(arguments.sizes, arguments.count);
  for (std::uint32_t i = 0; i < arguments.count; ++i) {
    bytes_.append(arguments.values[i], arguments.sizes[i]);
  }
}

std::string KernelParams::name(Place place) const {
  detail::Context::current(place);
  return detail::name_of(detail::function_of(kernel_, place));
}

std::size_t KernelParams::offset(std::size_t index, Place place) const {
  if (index >= argument_count()) {
    detail::misuse(
        detail::text("there is no argument {}: the kernel has {}.", index, argument_count()),
        place);
  }
  std::size_t at = 0;
  for (std::size_t i = 0; i < index; ++i) at += sizes_[i];
  return at;
}

std::size_t KernelParams::offset(std::size_t index, std::size_t size, Place place) const {
  const std::size_t at = offset(index, place);
  if (size != sizes_[index]) {
    detail::misuse(detail::text("argument {} has {} bytes, not {}.", index, sizes_[index], size),
                   place);
  }
  return at;
}

std::vector<std::byte> KernelParams::argument_bytes(std::size_t index, Place place) const {
  const std::byte* const first = bytes_.data() + offset(index, place);
  return {first, first + sizes_[index]};
}

void KernelParams::read(std::size_t index, void* value, std::size_t size, Place place) const {
  std::memcpy(value, bytes_.data() + offset(index, size, place), size);
}

void KernelParams::write(std::size_t index, const void* value, std::size_t size, Place place) {
  std::memcpy(bytes_.data() + offset(index, size, place), value, size);
}

}  // namespace capgraph
