// `upload` and `download`.

#include "ops/transfers.hpp"

#include "base/text.hpp"
#include "capture/open_capture.hpp"
#include "cuda/block_pool.hpp"
#include "cuda/check.hpp"
#include "cuda/layer_link.hpp"
#include "cuda/lifetime.hpp"
#include "cuda/memory.hpp"
#include "ops/host_calls.hpp"
#include "ops/issue.hpp"

#include <capgraph/host.hpp>
#include <capgraph/launch.hpp>

#include <algorithm>
#include <cstring>

namespace capgraph {
namespace detail {
namespace {

constexpr std::size_t largest_staged_upload = std::size_t{64} << 20U;
constexpr std::size_t most_queued_uploads = std::size_t{256} << 20U;
constexpr std::size_t upload_piece = std::size_t{8} << 20U;
constexpr std::size_t download_piece = std::size_t{16} << 20U;

thread_local std::size_t unstaged_bytes = 0;

/// @returns what kind of memory `host` is.
Memory check_ends(const char* function, const void* device, const void* host, Place place) {
  if (device == nullptr || host == nullptr) {
    misuse(text("{} was given a null pointer.", function), place);
  }
  load_driver(place);
  const Memory memory = memory_at(to_address(host));
  if (memory.kind == MemoryKind::device && !memory.managed) {
    misuse(text("{}'s host pointer is device memory. The destination comes first.", function),
           place);
  }
  return memory;
}

/// Only a part of a buffer may be registered, and the driver won't copy across its edge.
bool is_one_allocation(const Memory& first, const void* host, std::size_t bytes) {
  const Memory last = memory_at(to_address(host) + bytes - 1);
  return last.kind == first.kind && last.allocation == first.allocation;
}

BlockPool& staging_pool(const StreamRef& stream) {
  return BlockPool::of(Context::of(stream.get(), stream.place()), BlockPool::Kind::pinned);
}

BlockPool::Block take_staging(BlockPool& pool, std::size_t bytes, Place place) {
  if (OpenCapture* const region = OpenCapture::of_region()) region->staged_bytes += bytes;
  return pool.take(bytes, place);
}

/// Two buffers take turns, so this waits for the stream.
void upload_in_pieces(const StreamRef& stream, void* device, const void* host, std::size_t bytes) {
  const Place place = stream.place();
  BlockPool& pool = staging_pool(stream);
  unstaged_bytes += bytes;
  for (std::size_t done = 0; done < bytes; done += upload_piece) {
    const std::size_t size = std::min(upload_piece, bytes - done);
    const BlockPool::Block staging = pool.take(upload_piece, place);
    std::memcpy(staging.get(), static_cast<const std::byte*>(host) + done, size);
    // For the piece before, which was on its way meanwhile.
    check(driver().stream_synchronize(stream.get()), "cudaStreamSynchronize", place);
    issue_copy(stream.get(), to_address(device) + done, to_address(staging.get()), size, place);
    pool.hold_in_stream(stream.get(), staging, size, place);
  }
}

}  // namespace

std::size_t bytes_uploaded_unstaged() noexcept { return unstaged_bytes; }

}  // namespace detail

using detail::BlockPool;
using detail::to_address;

void upload(StreamRef stream, void* device, const void* host, std::size_t bytes) {
  if (bytes == 0) return;
  const Place place = stream.place();
  detail::check_ends("upload", device, host, place);
  const detail::CapturePoint point = detail::CapturePoint::of(stream.get(), place);
  const detail::EagerOnlyCalls own;
  if (!point.active() && bytes > detail::largest_staged_upload) {
    return detail::upload_in_pieces(stream, device, host, bytes);
  }
  BlockPool& pool = detail::staging_pool(stream);
  if (!point.active()) pool.wait_for_room(stream.get(), detail::most_queued_uploads);
  const BlockPool::Block staging = detail::take_staging(pool, bytes, place);
  std::memcpy(staging.get(), host, bytes);
  if (point.active()) detail::hold_in_graph(point.graph, staging, place);
  detail::issue_copy(stream.get(), to_address(device), to_address(staging.get()), bytes, place);
  if (!point.active()) pool.hold_in_stream(stream.get(), staging, bytes, place);
}

void download(StreamRef stream, void* host, const void* device, std::size_t bytes) {
  if (bytes == 0) return;
  const Place place = stream.place();
  if (const detail::Memory target = detail::check_ends("download", device, host, place);
      target.kind == detail::MemoryKind::pinned && detail::is_one_allocation(target, host, bytes)) {
    return memcpy_async(stream, host, device, bytes);
  }
  // A copy straight to pageable memory would be cheaper, but blocks the host, in a graph too.
  const detail::EagerOnlyCalls own;
  const BlockPool::Block staging = detail::take_staging(
      detail::staging_pool(stream), std::min(bytes, detail::download_piece), place);
  for (std::size_t done = 0; done < bytes; done += detail::download_piece) {
    const std::size_t size = std::min(detail::download_piece, bytes - done);
    void* const to = static_cast<std::byte*>(host) + done;
    const auto deliver =
        detail::HostCall::make([=] { std::memcpy(to, staging.get(), size); }, place);
    deliver->target = to;
    detail::issue_copy(stream.get(), to_address(staging.get()), to_address(device) + done, size,
                       place);
    detail::enqueue_host_call(stream, *deliver, deliver);
  }
}

}  // namespace capgraph
