#include "region/stream_lock.hpp"

#include "common/hash.hpp"

#include <capgraph/error.hpp>

#include <array>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace capgraph::detail {
namespace {

constexpr std::chrono::milliseconds longest_wait_for_eager{5};

}  // namespace

struct alignas(64) StreamLock::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  StreamLock* latest = nullptr;
};

StreamLock::Queue& StreamLock::queue_for(CUstream stream) {
  static auto& queues = *new std::array<Queue, 64>;
  return queues[mix(0, reinterpret_cast<std::uintptr_t>(stream)) % queues.size()];
}

StreamLock::StreamLock(CUstream stream, Place place) : stream_(stream) {
  if (stream == CU_STREAM_PER_THREAD) return;
  queue_ = &queue_for(stream);
  std::unique_lock lock(queue_->mutex);
  earlier_ = queue_->latest;
  queue_->latest = this;
  if (calls_ahead(true) == 0) return;
  alone_ = false;
  while (const int ahead = calls_ahead(false)) {
    // A slow launch is waited for however long it takes, as this call's own launches would be.
    if (queue_->changed.wait_for(lock, longest_recording,
                                 [&] { return calls_ahead(false) < ahead; }) ||
        !recording_ahead()) {
      continue;
    }
    leave();
    throw Error(
        cudaErrorTimeout,
        "the body's work was not done: another thread has been recording on this stream for ten "
        "seconds. If its body waits for this thread, give each a stream of its own.",
        place);
  }
}

StreamLock::~StreamLock() {
  if (queue_ == nullptr) return;
  const std::lock_guard lock(queue_->mutex);
  leave();
}

void StreamLock::leave() {
  StreamLock** link = &queue_->latest;
  while (*link != this) link = &(*link)->earlier_;
  *link = earlier_;
  if (queue_->latest != nullptr) queue_->changed.notify_all();
}

bool StreamLock::wait_until_alone() {
  if (alone_) return true;
  std::unique_lock lock(queue_->mutex);
  alone_ = queue_->changed.wait_for(lock, longest_wait_for_eager,
                                    [this] { return calls_ahead(true) == 0; });
  return alone_;
}

void StreamLock::yield() {
  if (queue_ == nullptr) return;
  const std::lock_guard lock(queue_->mutex);
  yielded_ = true;
  if (queue_->latest != this) queue_->changed.notify_all();
}

bool StreamLock::recording_ahead() const {
  for (const StreamLock* turn = earlier_; turn != nullptr; turn = turn->earlier_) {
    if (turn->stream_ == stream_ && turn->recording_) return true;
  }
  return false;
}

int StreamLock::calls_ahead(bool counting_yielded) const {
  int count = 0;
  for (const StreamLock* turn = earlier_; turn != nullptr; turn = turn->earlier_) {
    if (turn->stream_ == stream_ && turn->thread_ != thread_ &&
        (counting_yielded || !turn->yielded_)) {
      ++count;
    }
  }
  return count;
}

}  // namespace capgraph::detail
