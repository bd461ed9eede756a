#include "layer/trip/operands.hpp"

#include "common/recent_keys.hpp"
#include "layer/driver/real_driver.hpp"

#include <array>
#include <atomic>
#include <utility>

namespace capgraph::detail {
namespace {

struct Attributes {
  unsigned type = 0;
  unsigned is_managed = 0;
  unsigned is_plain = 0;  ///< The legacy calls for sharing between processes take no other kind.
  unsigned access = 0;
  CUcontext context = nullptr;
  CUdeviceptr on_device = 0;
  AddressRange whole{0, 0};

  [[nodiscard]] bool holds(AddressRange range) const {
    return is_managed == 0 && whole.contains(range.begin) &&
           range.bytes <= whole.bytes - (range.begin - whole.begin);
  }
  [[nodiscard]] bool is_writable() const {
    return access == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
  }
};

std::optional<Attributes> attributes_at(CUdeviceptr address) {
  Attributes found;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                      CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
                      CU_POINTER_ATTRIBUTE_CONTEXT,
                      CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                      CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                      CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, names.size()> values = {&found.type,
                                            &found.is_managed,
                                            &found.is_plain,
                                            &found.access,
                                            static_cast<void*>(&found.context),
                                            &found.on_device,
                                            &found.whole.begin,
                                            &found.whole.bytes};
  const InsideLayer inside;
  if (address == 0 || real_driver().pointer_get_attributes(
                          names.size(), names.data(), values.data(), address) != CUDA_SUCCESS) {
    return std::nullopt;
  }
  return found;
}

std::optional<DeviceRange> as_device_range(const Attributes& at, AddressRange range,
                                           CUcontext context) {
  // Memory from a pool, or that the program has mapped itself, has no context.
  if (at.type != CU_MEMORYTYPE_DEVICE || at.context != context || range.bytes == 0 ||
      !at.holds(range) || !at.is_writable()) {
    return std::nullopt;
  }
  return DeviceRange{range, at.is_plain == 0};
}

constexpr unsigned neighbourhood_bits = 20;

/// The numbers of the megabytes that a copy has touched, plus one.
RecentKeys<256, std::atomic<std::size_t>> proven;

[[gnu::tls_model("initial-exec")]] __thread AddressRange on_trial;

std::array<std::size_t, 2> numbers_of_ends(AddressRange range) {
  return {(range.begin >> neighbourhood_bits) + 1,
          ((range.begin + range.bytes - 1) >> neighbourhood_bits) + 1};
}

bool is_valid_pageable(AddressRange range) {
  constexpr CUdeviceptr page = 4096;
  const CUdeviceptr last = range.begin + range.bytes - 1;
  if (last / page != range.begin / page) {
    const std::optional<Attributes> at_end = attributes_at(last);
    if (!at_end || at_end->type != 0) return false;
  }
  const auto [low, high] = numbers_of_ends(range);
  const bool is_proven = proven.find(low) && proven.find(high);
  if (!is_proven) on_trial = range;
  return is_proven;
}

}  // namespace

std::optional<DeviceRange> find_device_range(AddressRange range, CUcontext context) noexcept {
  const std::optional<Attributes> at = attributes_at(range.begin);
  return at ? as_device_range(*at, range, context) : std::nullopt;
}

std::optional<HostCopy> find_host_copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                                       CUcontext context) noexcept {
  const std::optional<Attributes> target = attributes_at(to);
  const std::optional<Attributes> source = attributes_at(from);
  if (!target || !source) return std::nullopt;
  const bool is_upload = target->type == CU_MEMORYTYPE_DEVICE;
  const auto device =
      as_device_range(is_upload ? *target : *source, {is_upload ? to : from, bytes}, context);
  const Attributes& host = is_upload ? *source : *target;
  const AddressRange range{is_upload ? from : to, bytes};
  if (!device) return std::nullopt;
  if (host.type == CU_MEMORYTYPE_HOST && host.holds(range) && host.is_writable()) {
    return HostCopy{is_upload, *device, to_pointer(range.begin), true, host.on_device};
  }
  if (host.type != 0 || host.whole.bytes != 0 || !is_valid_pageable(range)) return std::nullopt;
  return HostCopy{is_upload, *device, to_pointer(range.begin), false, 0};
}

bool has_copy_on_trial() noexcept { return on_trial.bytes != 0; }

void end_trial(CUresult status) noexcept {
  const AddressRange range = std::exchange(on_trial, {});
  if (range.bytes == 0 || status != CUDA_SUCCESS) return;
  for (const std::size_t number : numbers_of_ends(range)) {
    if (!proven.find(number)) proven.add(number);
  }
}

}  // namespace capgraph::detail
