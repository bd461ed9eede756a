#include "layer/hooks/call_facts.hpp"

#include "common/pointers.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/driver/this_thread.hpp"

namespace capgraph::detail {
namespace {

MemoryKind kind_at(CUdeviceptr address) {
  const InsideLayer inside;
  return driver_is_usable() ? memory_at(real_driver().pointer_get_attributes, address).kind
                            : MemoryKind::device;
}

bool blocks(const DriverCall& call) { return call.rule().stream == CallRule::no_argument; }

/// A call that blocks waits whatever the host's memory is, so the driver needn't be asked.
MemoryKind kind_of_host(const DriverCall& call, const void* address) {
  return !blocks(call) && kind_at(to_address(address)) != MemoryKind::pageable
             ? MemoryKind::pinned
             : MemoryKind::pageable;
}

CallFacts facts_of(const DriverCall& call, MemoryKind to, MemoryKind from, std::size_t bytes) {
  constexpr std::size_t most_bytes_of_buffered_upload = std::size_t{64} << 10U;
  const auto facts = [&](Direction direction, bool waits) {
    return CallFacts{CallKind::copy, waits, direction, bytes};
  };
  if (to != MemoryKind::device) {
    if (from != MemoryKind::device) return facts(Direction::on_host, true);
    return facts(Direction::to_host, blocks(call) || to == MemoryKind::pageable);
  }
  if (from == MemoryKind::device) return facts(Direction::on_device, false);
  const bool is_staged = from == MemoryKind::pageable && bytes > most_bytes_of_buffered_upload;
  return facts(Direction::to_device, blocks(call) || is_staged);
}

template <class Copy>
CallFacts facts_of_rows(const DriverCall& call, const Copy& copy, std::size_t rows) {
  const auto kind = [](CUdeviceptr base) { return base != 0 ? kind_at(base) : MemoryKind::device; };
  return facts_of(call, kind(destination_of(copy)), kind(source_of(copy)),
                  copy.WidthInBytes * rows);
}

}  // namespace

CallFacts facts_of_copy(const DriverCall& call, CUdeviceptr to, CUdeviceptr from,
                        std::size_t bytes) {
  return facts_of(call, kind_at(to), kind_at(from), bytes);
}

CallFacts facts_of_upload(const DriverCall& call, CUdeviceptr /*to*/, const void* from,
                          std::size_t bytes) {
  return facts_of(call, MemoryKind::device, kind_of_host(call, from), bytes);
}

CallFacts facts_of_download(const DriverCall& call, void* to, CUdeviceptr /*from*/,
                            std::size_t bytes) {
  return facts_of(call, kind_of_host(call, to), MemoryKind::device, bytes);
}

CallFacts facts_of_device_copy(const DriverCall& call, CUdeviceptr /*to*/, CUdeviceptr /*from*/,
                               std::size_t bytes) {
  return facts_of(call, MemoryKind::device, MemoryKind::device, bytes);
}

CallFacts facts_of_copy_2d(const DriverCall& call, const CUDA_MEMCPY2D* copy) {
  return copy != nullptr ? facts_of_rows(call, *copy, copy->Height) : CallFacts{CallKind::copy};
}

CallFacts facts_of_copy_3d(const DriverCall& call, const CUDA_MEMCPY3D* copy) {
  return copy != nullptr ? facts_of_rows(call, *copy, copy->Height * copy->Depth)
                         : CallFacts{CallKind::copy};
}

CallFacts facts_of_memset(const DriverCall& /*call*/, CUdeviceptr /*to*/, unsigned char /*value*/,
                          std::size_t bytes) {
  return {CallKind::clear, false, Direction::none, bytes};
}

}  // namespace capgraph::detail
