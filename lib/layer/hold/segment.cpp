#include "layer/hold/segment.hpp"

#include "common/hash.hpp"

namespace capgraph::detail {

bool Segment::add(const HeldLaunch& held) noexcept {
  KernelLaunch launch = held.launch;
  launch.kernel = {held.known.function, KernelRef::Kind::watched};
  try {
    if (held.packed_bytes == LaunchKind::unpacked) {
      tape_.add_kernel(launch, {held.arguments, held.known.sizes, held.known.count});
    } else {
      tape_.add_packed_kernel(launch, static_cast<const void*>(held.arguments), held.packed_bytes);
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  const dim3 cluster = held.known.required_cluster;
  form_ = mix(mix_bytes(form_, &launch.attributes, sizeof launch.attributes),
              1 + (cluster.x | cluster.y << 8U | cluster.z << 16U));
  return true;
}

bool Segment::add(const HeldTransfer& held) noexcept {
  try {
    tape_.add_transfer(held.kind, held.operands);
  } catch (const std::bad_alloc&) {
    return false;
  }
  form_ = mix(form_, ~static_cast<std::uint64_t>(held.kind));
  return true;
}

}  // namespace capgraph::detail
