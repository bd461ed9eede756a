#include "layer/send/staging.hpp"

#include "common/hash.hpp"
#include "common/loaded_libraries.hpp"
#include "common/pointers.hpp"
#include "layer/driver/fork_guard.hpp"
#include "layer/driver/real_driver.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

extern "C" const unsigned char capgraph_transfer_image;

namespace capgraph::detail {
namespace {

constexpr std::uint32_t fetch_argument_bytes = sizeof(FetchArguments);
constexpr std::uint32_t move_argument_bytes = sizeof(MoveArguments);

/// Those in use come first.
std::array<Staging, 16> stagings;
std::atomic<std::size_t> bytes_mapped{0};

unsigned long long id_of(CUcontext context) {
  const InsideLayer inside;
  unsigned long long id = 0;
  return real_driver().ctx_get_id(context, &id) == CUDA_SUCCESS ? id : 0;
}

Staging::Pinned* map_pages() {
  void* const pages = mmap(nullptr, sizeof(Staging::Pinned), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  // After a fork, a write could otherwise move this process to a copy that the GPU doesn't see.
  madvise(pages, sizeof(Staging::Pinned), MADV_DONTFORK);
  bytes_mapped += sizeof(Staging::Pinned);
  return new (pages) Staging::Pinned;
}

unsigned whole_warps(std::uint32_t bytes) { return std::max((bytes + 127) / 128, 1U) * 32; }

}  // namespace

Staging* Staging::of(CUcontext context) noexcept {
  for (Staging& staging : stagings) {
    CUcontext its_context = staging.context_;
    if (its_context == nullptr) break;
    if (its_context != context) continue;
    const unsigned long long id = staging.usable_id_;
    return id != 0 && id == id_of(context) ? &staging : nullptr;
  }
  return nullptr;
}

void Staging::set_up(CUcontext context, std::size_t memory_limit) noexcept {
  const auto staging = std::find_if(stagings.begin(), stagings.end(), [&](const Staging& one) {
    return one.context_ == nullptr || one.context_ == context;
  });
  const unsigned long long id = id_of(context);
  if (staging == stagings.end() || id == 0 || staging->tried_id_ == id) return;
  if (staging->pinned_ == nullptr && total_bytes() + sizeof(Pinned) > memory_limit / 4) return;
  staging->usable_id_ = 0;
  staging->tried_id_ = id;
  staging->context_ = context;
  if (staging->load()) staging->usable_id_ = id;
}

bool Staging::load() noexcept {
  // That tool checks the program's copies only if it sees them, and would report the layer's
  // kernels and its questions as the program's.
  if (const NoFork no_fork; under_compute_sanitizer()) return false;
  if (pinned_ == nullptr) pinned_ = map_pages();
  may_print_ = false;
  const LayerDriver& cuda = real_driver();
  CUmodule module = nullptr;
  return pinned_ != nullptr &&
         cuda.module_load_data(&module, &capgraph_transfer_image) == CUDA_SUCCESS &&
         cuda.module_get_function(&fetch_, module, "capgraph_fetch") == CUDA_SUCCESS &&
         cuda.module_get_function(&move_, module, "capgraph_move") == CUDA_SUCCESS &&
         cuda.module_get_global(&copy_of_buffer_, nullptr, module, "capgraph_copy_of_buffer") ==
             CUDA_SUCCESS &&
         cuda.host_register(pinned_, sizeof(Pinned), CU_MEMHOSTREGISTER_DEVICEMAP) ==
             CUDA_SUCCESS &&
         cuda.host_get_device_pointer(&pinned_on_device_, pinned_, 0) == CUDA_SUCCESS;
}

std::size_t Staging::total_bytes() noexcept { return bytes_mapped.load(std::memory_order_relaxed); }

CUdeviceptr Staging::on_device(const void* in_pinned) const noexcept {
  return pinned_on_device_ + (to_address(in_pinned) - to_address(pinned_));
}

void Staging::fill(std::byte* place, const void* from, std::size_t bytes) noexcept {
  const auto* const source = static_cast<const std::byte*>(from);
  std::size_t done = 0;
#if defined(__x86_64__)
  // The GPU reads memory twice as fast as it reads what a processor's cache has yet to write back.
  constexpr std::size_t fewest_past_cache = 4096;
  if (bytes >= fewest_past_cache) {
    for (; bytes - done >= sizeof(__m128i); done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(place + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
    }
    _mm_sfence();
  }
#endif
  std::memcpy(place + done, source + done, bytes - done);
}

OwnLaunch Staging::fetch(const FetchArguments& arguments) const noexcept {
  unsigned reads = 0;
  std::uint32_t longest = 0;
  for (const std::uint32_t bytes : arguments.bytes) {
    reads += bytes > 0 ? 1 : 0;
    longest = std::max(longest, bytes);
  }
  return {fetch_, reads, whole_warps(longest), &arguments, &fetch_argument_bytes};
}

OwnLaunch Staging::move(const MoveArguments& arguments) const noexcept {
  constexpr unsigned threads = 256;
  const std::uint32_t bytes = std::max(arguments.bytes, arguments.also_bytes);
  const unsigned all = whole_warps(bytes);
  const unsigned block = bytes <= most_bytes_with_signal ? all : threads;
  const unsigned blocks = (all + block - 1) / block;
  const Staging* const uploads_from =
      offset_in_buffer(arguments.from) < staging_buffer_bytes ? this : nullptr;
  return {move_, blocks, block, &arguments, &move_argument_bytes, uploads_from};
}

std::optional<MoveArguments> Staging::as_upload(const void* function,
                                                const std::byte* arguments) const noexcept {
  if (function != move_) return std::nullopt;
  MoveArguments moved{};
  std::memcpy(&moved, arguments, sizeof moved);
  return offset_in_buffer(moved.from) < staging_buffer_bytes ? std::optional(moved) : std::nullopt;
}

Staging::Mailbox* Staging::take_mailbox() noexcept {
  const std::size_t usual = mix(0, to_address(&this_thread)) >> 32U;
  for (std::size_t i = 0; i < mailbox_count; ++i) {
    const std::size_t index = (usual + i) % mailbox_count;
    if (!taken_[index].exchange(true)) return &pinned_->mailboxes[index];
  }
  return nullptr;
}

void Staging::give_back(const Mailbox& mailbox) noexcept {
  taken_[static_cast<std::size_t>(&mailbox - pinned_->mailboxes.data())] = false;
}

bool Staging::may_print() noexcept {
  // The driver refuses to set this limit, even to its present value, once such a kernel has run.
  std::size_t bytes = 0;
  may_print_ = may_print_ ||
               real_driver().ctx_get_limit(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE) != CUDA_SUCCESS ||
               real_driver().ctx_set_limit(CU_LIMIT_PRINTF_FIFO_SIZE, bytes) != CUDA_SUCCESS;
  return may_print_;
}

}  // namespace capgraph::detail
