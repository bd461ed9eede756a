#include "layer/hold/sender.hpp"

#include "common/wait_until.hpp"
#include "layer/driver/this_thread.hpp"
#include "layer/process/background_thread.hpp"

#include <semaphore.h>

#include <atomic>
#include <mutex>
#include <utility>

namespace capgraph::detail {

/// First in, first out. It allocates nothing.
class JobQueue {
 public:
  /// False if the job is waiting already.
  bool push(SenderJob& job) noexcept {
    const std::lock_guard lock(mutex_);
    if (std::exchange(job.queued_, true)) return false;
    job.next_ = nullptr;
    (first_ != nullptr ? last_->next_ : first_) = &job;
    last_ = &job;
    return true;
  }

  /// There must be one.
  SenderJob& pop() noexcept {
    const std::lock_guard lock(mutex_);
    SenderJob& job = *std::exchange(first_, first_->next_);
    job.queued_ = false;
    return job;
  }

 private:
  std::mutex mutex_;
  SenderJob* first_ = nullptr;
  SenderJob* last_ = nullptr;
};

namespace {

JobQueue queue;
std::atomic<int> senders{0};
std::atomic<int> unfinished_jobs{0};
std::atomic<int> sending{0};
std::atomic<bool> stopped{false};

sem_t& queued_jobs() {
  static sem_t semaphore;
  [[maybe_unused]] static const int made = sem_init(&semaphore, 0, 0);
  return semaphore;
}

void* run(void* /*unused*/) {
  const Handling handling;
  for (;;) {
    if (sem_wait(&queued_jobs()) != 0) continue;
    SenderJob& job = queue.pop();
    ++sending;
    if (!stopped) job.send();
    --sending;
    --unfinished_jobs;
  }
}

void start_sender() {
  if (start_background_thread("capgraph-sender", run) > 0) ++senders;
}

}  // namespace

bool has_sender() noexcept {
  // A thread with one processor may not want others used for it.
  if (senders == 0 && count_processors() > 1) start_sender();
  return senders > 0;
}

void post_to_sender(SenderJob& job) noexcept {
  if (!queue.push(job)) return;
  ++unfinished_jobs;
  sem_post(&queued_jobs());
}

void post_to_free_sender(SenderJob& job) noexcept {
  if (senders == 0) start_sender();
  if (senders == 0) return job.send();
  post_to_sender(job);
  if (unfinished_jobs > senders) start_sender();
}

void stop_senders() noexcept {
  stopped = true;
  wait_until([] { return sending == 0; });
}

}  // namespace capgraph::detail
