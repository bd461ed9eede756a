#include "layer/send/streams.hpp"

#include "common/environment.hpp"
#include "layer/send/build_budget.hpp"
#include "layer/send/staging.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace capgraph::detail {
namespace {

using Pointer = std::shared_ptr<StreamState>;

// Closed streams wait here for heirs, so that a program with a stream for each request gains too.
constexpr std::size_t most_closed = 8;

std::atomic<std::size_t>& byte_limit() {
  static std::atomic<std::size_t> limit{environment::memory_limit()};
  return limit;
}

/// Searches for stale executables.
std::atomic<std::uint64_t> searches_begun{0};
std::atomic<std::uint64_t> searches_ended{0};

/// Its lock is never held while a stream's is taken.
struct Registry {
  std::mutex mutex;
  /// By handle, by thread for the per-thread stream, and by context.
  std::map<std::tuple<CUstream, const void*, CUcontext>, Pointer> open;
  std::vector<Pointer> closed;
  std::unordered_map<CUstream, DeviceSet> legacy_streams;
};

Registry& registry() {
  static auto& instance = *new Registry;
  return instance;
}

const void* thread_of(CUstream handle) {
  return handle == CU_STREAM_PER_THREAD ? &this_thread : nullptr;
}

std::vector<Pointer> all_streams() {
  const std::lock_guard lock(registry().mutex);
  std::vector<Pointer> streams = registry().closed;
  for (const auto& entry : registry().open) streams.push_back(entry.second);
  return streams;
}

/// Returns whether it was there.
bool take_closed(const Pointer& stream) {
  const std::lock_guard lock(registry().mutex);
  std::vector<Pointer>& closed = registry().closed;
  const auto found = std::find(closed.begin(), closed.end(), stream);
  if (found == closed.end()) return false;
  closed.erase(found);
  return true;
}

void keep_closed(const Pointer& stream) {
  std::unique_lock lock(registry().mutex);
  registry().closed.push_back(stream);
  const Pointer oldest =
      registry().closed.size() > most_closed ? registry().closed.front() : nullptr;
  lock.unlock();
  if (oldest && take_closed(oldest)) oldest->release();
}

Pointer make_stream(CUstream handle, CUcontext context) {
  const InsideLayer inside;
  CUcontext owner = nullptr;
  CUdevice device = 0;
  if (real_driver().stream_get_ctx(handle, &owner) != CUDA_SUCCESS || owner != context ||
      real_driver().ctx_get_device(&device) != CUDA_SUCCESS) {
    return nullptr;
  }
  auto stream = std::make_shared<StreamState>(handle, context, device, is_blocking(handle, device));
  std::unique_lock lock(registry().mutex);
  const std::vector<Pointer> closed = registry().closed;
  lock.unlock();
  for (const Pointer& candidate : closed) {
    if (!stream->inherit_from(*candidate)) continue;
    if (take_closed(candidate)) candidate->release();
    break;
  }
  return stream;
}

}  // namespace

Pointer find_stream(CUstream handle, CUcontext context) {
  Registry& streams = registry();
  const std::tuple key{handle, thread_of(handle), context};
  std::unique_lock lock(streams.mutex);
  if (const auto found = streams.open.find(key); found != streams.open.end()) return found->second;
  lock.unlock();
  const std::uint64_t searches = searches_ended;
  const Pointer made = make_stream(handle, context);
  if (!made) return nullptr;
  lock.lock();
  Pointer stream = streams.open.try_emplace(key, made).first->second;
  lock.unlock();
  if (stream != made) made->release();
  // A search can miss the executables that it has inherited, while they are on their way.
  if (searches_begun != searches) made->with_cache([](SegmentCache& cache) { cache = {}; });
  return stream;
}

void note_stream_created(CUstream handle, DeviceSet legacy_streams) {
  const std::lock_guard lock(registry().mutex);
  registry().legacy_streams[handle] = legacy_streams;
}

bool is_blocking(CUstream handle, CUdevice device) noexcept {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().legacy_streams.find(handle);
  return found == registry().legacy_streams.end() || found->second.has(device);
}

void note_stream_destroyed(CUstream handle) {
  Registry& streams = registry();
  for (;;) {
    std::unique_lock lock(streams.mutex);
    streams.legacy_streams.erase(handle);
    const auto found = streams.open.lower_bound({handle, thread_of(handle), nullptr});
    if (found == streams.open.end() || std::get<0>(found->first) != handle ||
        std::get<1>(found->first) != thread_of(handle)) {
      return;
    }
    const Pointer stream = streams.open.extract(found).mapped();
    lock.unlock();
    stream->close();
    stream->prepare_for_heir() ? keep_closed(stream) : stream->release();
  }
}

std::vector<Pointer> close_all_streams() {
  Registry& streams = registry();
  const std::lock_guard lock(streams.mutex);
  std::vector<Pointer> all = streams.closed;
  for (const auto& entry : streams.open) all.push_back(entry.second);
  for (const Pointer& stream : all) stream->close();
  streams.open.clear();
  streams.closed.clear();
  // The context's streams go without a word, and their handles may come back with other flags.
  streams.legacy_streams.clear();
  return all;
}

void drop_executables_if(DeviceSet devices,
                         const std::function<bool(const SegmentGraph&)>& matches) {
  ++searches_begun;
  for (const Pointer& stream : all_streams()) {
    if (!devices.has(stream->device)) continue;
    stream->with_cache([&](SegmentCache& cache) { cache.drop_if(matches); });
  }
  ++searches_ended;
}

void drop_all_executables() {
  build_budget().refill();
  for (const Pointer& stream : all_streams()) {
    stream->with_cache([](SegmentCache& cache) { cache = {}; });
  }
}

std::size_t memory_limit() noexcept {
  const std::size_t limit = byte_limit().load(std::memory_order_relaxed);
  // That memory is more than a quarter only if the limit has been lowered since, and it must stay.
  return limit - std::min(limit / 4, Staging::total_bytes());
}

void set_memory_limit(std::size_t bytes) noexcept {
  byte_limit() = bytes;
  enforce_memory_limit();
}

void enforce_memory_limit() noexcept {
  try {
    while (SegmentGraph::total_bytes() > memory_limit()) {
      Pointer holder;
      Record::Duration oldest = Record::Duration::max();
      for (const Pointer& stream : all_streams()) {
        stream->with_free_cache([&](const SegmentCache& cache) {
          const Record::Duration use = cache.oldest_use().value_or(oldest);
          if (use < oldest) std::tie(holder, oldest) = std::tie(stream, use);
        });
      }
      if (!holder) return;
      holder->with_free_cache([](SegmentCache& cache) { cache.drop_oldest(); });
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next send tries again.
  }
}

}  // namespace capgraph::detail
