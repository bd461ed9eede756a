#include "layer/hold/segment.hpp"

#include "common/hash.hpp"

#include <algorithm>
#include <cstring>

namespace capgraph::detail {

bool Segment::add(const HeldLaunch& held) noexcept {
  KernelLaunch launch = held.launch;
  launch.kernel = {held.known.function, KernelRef::Kind::watched};
  try {
    if (held.packed_bytes == LaunchKind::unpacked) {
      steps_.tape.add_kernel(launch, {held.arguments, held.known.sizes, held.known.count});
    } else {
      steps_.tape.add_packed_kernel(launch, static_cast<const void*>(held.arguments),
                                    held.packed_bytes);
    }
  } catch (const std::bad_alloc&) {
    return false;
  }
  const dim3 cluster = held.known.required_cluster;
  steps_.form = mix(mix_bytes(steps_.form, &launch.attributes, sizeof launch.attributes),
                    1 + (cluster.x | cluster.y << 8U | cluster.z << 16U));
  return true;
}

bool Segment::add(const HeldTransfer& held) noexcept {
  try {
    steps_.tape.add_transfer(held.kind, held.operands);
  } catch (const std::bad_alloc&) {
    return false;
  }
  steps_.form = mix(steps_.form, ~static_cast<std::uint64_t>(held.kind));
  return true;
}

bool Segment::insert(std::size_t index, const OwnLaunch& launch) noexcept {
  void* argument = const_cast<void*>(launch.arguments);
  try {
    steps_.tape.add_kernel(
        {{launch.function, KernelRef::Kind::watched}, launch.blocks, launch.threads},
        {&argument, launch.argument_bytes, 1});
  } catch (const std::bad_alloc&) {
    return false;
  }
  if (index + 1 < size()) steps_.tape.move_last_to(index);
  // A graph's launches are slower for good once one of its kernels has been patched to another.
  steps_.form = mix(mix(steps_.form, index), reinterpret_cast<std::uintptr_t>(launch.function));
  ++steps_.own_kernels;
  if (launch.uploads_from != nullptr) {
    ++uploads_;
    staging_ = launch.uploads_from;
  }
  return true;
}

void Segment::batch_uploads() noexcept {
  // The new step takes about as long as two such reads do.
  constexpr std::size_t fewest = 3;
  // Without a kernel of the program's, it gets no graph, and that step would be one more launch.
  if (uploads_ < fewest || has_only_own_kernels()) return;
  Tape& tape = steps_.tape;
  const auto for_each_upload = [&](std::size_t first, auto visit) {
    for (std::size_t i = first; i < size(); ++i) {
      const Tape::Step& step = tape.steps()[i];
      if (auto upload = staging_->as_upload(step.launch.kernel.handle, tape.arguments(step))) {
        visit(i, *upload);
      }
    }
  };
  std::size_t first = size();
  CUdeviceptr begin = ~CUdeviceptr{0};
  CUdeviceptr end = 0;
  for_each_upload(0, [&](std::size_t index, const MoveArguments& upload) {
    first = std::min(first, index);
    begin = std::min<CUdeviceptr>(begin, upload.from);
    end = std::max<CUdeviceptr>(end, upload.from + upload.bytes);
  });
  const auto bytes = static_cast<std::uint32_t>(end - begin);
  const MoveArguments batch{staging_->in_copy_of_buffer(begin), begin, 0, 0, bytes, {}, 0};
  if (!insert(first, staging_->move(batch))) return;
  for_each_upload(first + 1, [&](std::size_t index, MoveArguments& upload) {
    upload.from = staging_->in_copy_of_buffer(upload.from);
    std::memcpy(tape.arguments(tape.steps()[index]), &upload, sizeof upload);
  });
}

}  // namespace capgraph::detail
