#include "region/stream_turn.hpp"

#include "policy/hash.hpp"

#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace capgraph::detail {
namespace {

// A body may itself be waiting for this thread. The call then goes ahead as plain CUDA would, and
// its work joins that body's recording.
constexpr std::chrono::seconds longest_wait{2};

}  // namespace

struct alignas(64) StreamTurn::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  StreamTurn* latest = nullptr;
};

StreamTurn::Queue& StreamTurn::queue_for(CUstream stream) {
  static auto& queues = *new std::array<Queue, 64>;
  return queues[mix(0, reinterpret_cast<std::uintptr_t>(stream)) % queues.size()];
}

StreamTurn::StreamTurn(CUstream stream) : stream_(stream) {
  if (stream == CU_STREAM_PER_THREAD) return;
  queue_ = &queue_for(stream);
  std::unique_lock lock(queue_->mutex);
  earlier_ = queue_->latest;
  queue_->latest = this;
  if (!anyone_ahead(true)) return;
  queue_->changed.wait_for(lock, longest_wait, [this] { return !anyone_ahead(false); });
  alone_ = !anyone_ahead(true);
}

StreamTurn::~StreamTurn() {
  if (queue_ == nullptr) return;
  const std::lock_guard lock(queue_->mutex);
  StreamTurn** link = &queue_->latest;
  while (*link != this) link = &(*link)->earlier_;
  *link = earlier_;
  if (queue_->latest != nullptr) queue_->changed.notify_all();
}

void StreamTurn::yield() {
  if (queue_ == nullptr) return;
  const std::lock_guard lock(queue_->mutex);
  yielded_ = true;
  if (queue_->latest != this) queue_->changed.notify_all();
}

bool StreamTurn::anyone_ahead(bool counting_yielded) const {
  for (const StreamTurn* turn = earlier_; turn != nullptr; turn = turn->earlier_) {
    if (turn->stream_ == stream_ && turn->thread_ != thread_ &&
        (counting_yielded || !turn->yielded_)) {
      return true;
    }
  }
  return false;
}

}  // namespace capgraph::detail
