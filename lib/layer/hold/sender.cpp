#include "layer/hold/sender.hpp"

#include "common/wait_until.hpp"
#include "layer/process/background_thread.hpp"

#include <sched.h>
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
sem_t queued_jobs;
std::atomic<bool> busy{false};
std::atomic<bool> stopped{false};

void* run(void* /*unused*/) {
  for (;;) {
    if (sem_wait(&queued_jobs) != 0) continue;
    SenderJob& job = queue.pop();
    busy = true;
    if (!stopped) job.send();
    busy = false;
  }
}

bool start() {
  sem_init(&queued_jobs, 0, 0);
  return start_background_thread("capgraph-sender", run);
}

bool has_one_processor() {
  cpu_set_t processors;
  return sched_getaffinity(0, sizeof processors, &processors) == 0 && CPU_COUNT(&processors) < 2;
}

}  // namespace

bool has_sender() noexcept {
  static std::atomic<bool> running{false};
  if (running) return true;
  // It inherits this thread's processors, and with only one it could only take time from it.
  if (has_one_processor()) return false;
  static const bool started = start();
  return running = started;
}

void post_to_sender(SenderJob& job) noexcept {
  if (queue.push(job)) sem_post(&queued_jobs);
}

void stop_sender() noexcept {
  stopped = true;
  wait_until([] { return !busy; });
}

}  // namespace capgraph::detail
