#include "cuda/lifetime.hpp"

#include "base/module.hpp"
#include "cuda/check.hpp"

#include <condition_variable>
#include <cstdlib>
#include <list>
#include <mutex>
#include <thread>

namespace capgraph::detail {
namespace {

using Resource = std::shared_ptr<const void>;

class Releaser {
 public:
  struct Job {
    Resource resource;
    Context context;
    std::chrono::steady_clock::time_point due{};
  };

  static Releaser& instance() {
    static auto& releaser = *new Releaser;
    return releaser;
  }

  void take(std::list<Job>& jobs) noexcept {
    const std::lock_guard lock(mutex_);
    jobs_.merge(jobs, [](const Job& a, const Job& b) { return a.due < b.due; });
    changed_.notify_all();
  }

 private:
  Releaser() : thread_([this] { work(); }) {
    std::atexit([] { instance().stop(); });
  }

  void work() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [this] { return stopped_ || !jobs_.empty(); });
      if (stopped_) return;
      if (const auto due = jobs_.front().due; due > std::chrono::steady_clock::now()) {
        changed_.wait_until(lock, due);
        continue;
      }
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      {
        const ContextScope scope(job.context);
        const RelaxedScope relaxed;
        job.resource.reset();
      }
      lock.lock();
    }
  }

  /// No destructor may still be calling CUDA when the runtime shuts down.
  void stop() {
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
      changed_.notify_all();
    }
    if (thread_.get_id() != std::this_thread::get_id()) thread_.join();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Job> jobs_;
  bool stopped_ = false;
  std::thread thread_;
};

struct Holder {
  Resource resource;
  HostCall* first = nullptr;
};

void let_go(void* address) {
  const std::unique_ptr<Holder> holder(static_cast<Holder*>(address));
  if (holder->first != nullptr) HostCall::run(holder->first);
}

/// A callback can't be taken back from the driver, so its code must stay: the library's, and the
/// caller's, which may have made the resource.
std::unique_ptr<Holder> make_holder(Resource resource, HostCall* first, Place caller) {
  keep_loaded(reinterpret_cast<const void*>(&let_go));
  keep_loaded(caller.file);
  return std::make_unique<Holder>(Holder{std::move(resource), first});
}

}  // namespace

Resource released_elsewhere(Resource resource, const Context& context) {
  struct Handover {
    Releaser& releaser = Releaser::instance();
    std::list<Releaser::Job> job;
    ~Handover() { releaser.take(job); }
  };
  auto handover = std::make_shared<Handover>();
  handover->job.push_back({std::move(resource), context});
  return handover;
}

void call_later(std::function<void()> action, const Context& context,
                std::chrono::milliseconds delay) {
  std::list<Releaser::Job> job;
  job.push_back({Resource(nullptr, [action = std::move(action)](const void*) { action(); }),
                 context, std::chrono::steady_clock::now() + delay});
  Releaser::instance().take(job);
}

void hold_in_graph(CUgraph graph, Resource resource, Place place) {
  auto holder = make_holder(std::move(resource), nullptr, place);
  CUuserObject object = nullptr;
  check(driver().user_object_create(&object, holder.get(), let_go, 1,
                                    CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "cudaUserObjectCreate", place);
  static_cast<void>(holder.release());  // NOLINT(bugprone-unused-return-value): the object has it.
  const CUresult status =
      driver().graph_retain_user_object(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (status != CUDA_SUCCESS) driver().user_object_release(object, 1);
  check(status, "cudaGraphRetainUserObject", place);
}

void hold_in_stream(CUstream stream, Resource resource, Place place, HostCall* first) {
  auto holder = make_holder(std::move(resource), first, place);
  check(driver().launch_host_func(stream, let_go, holder.get()), "cudaLaunchHostFunc", place);
  static_cast<void>(holder.release());  // NOLINT(bugprone-unused-return-value): the stream has it.
}

}  // namespace capgraph::detail
