#include "layer/hold/segment.hpp"

#include "common/hash.hpp"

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
  if (uploads_ < 2) return;
  Tape& tape = steps_.tape;
  const auto rewrite = [&](std::size_t index, const MoveArguments& upload) {
    std::memcpy(tape.arguments(tape.steps()[index]), &upload, sizeof upload);
  };
  std::optional<MoveArguments> first;
  std::size_t first_index = 0;
  for (std::size_t i = 0; i < size(); ++i) {
    const Tape::Step& step = tape.steps()[i];
    auto upload = staging_->as_upload(step.launch.kernel.handle, tape.arguments(step));
    if (upload && first && upload->from >= first->from + first->also_bytes) {
      first->also_bytes = static_cast<std::uint32_t>(upload->from + upload->bytes - first->from);
      upload->from = staging_->in_copy_of_buffer(upload->from);
      rewrite(i, *upload);
    } else if (upload && !first && upload->signal == 0) {
      // It will need more blocks, and one that signals can have only one.
      first = upload;
      first_index = i;
    }
  }
  if (!first) return;
  first->also_to = staging_->in_copy_of_buffer(first->from);
  rewrite(first_index, *first);
  const OwnLaunch longer = staging_->move(*first);
  tape.launch(first_index).grid = longer.blocks;
  tape.launch(first_index).block = longer.threads;
}

}  // namespace capgraph::detail
