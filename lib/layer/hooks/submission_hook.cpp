#include "layer/hooks/submission_hook.hpp"

#include "layer/hold/thread_state.hpp"
#include "layer/trip/unwaited.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace capgraph::detail {
namespace {

/// The streams on which the open captures began.
class Origins {
 public:
  void add(CUstream stream) {
    const std::lock_guard lock(mutex_);
    streams_.push_back(key_of(stream));
  }

  /// Returns whether it was one.
  bool remove(CUstream stream) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find(streams_.begin(), streams_.end(), key_of(stream));
    if (found == streams_.end()) return false;
    streams_.erase(found);
    return true;
  }

 private:
  static const void* key_of(CUstream stream) {
    return stream == CU_STREAM_PER_THREAD ? static_cast<const void*>(&this_thread) : stream;
  }

  std::mutex mutex_;
  std::vector<const void*> streams_;
};

Origins& origins() {
  static auto& instance = *new Origins;
  return instance;
}

std::atomic<const ThreadState*> first_holder{nullptr};
std::atomic<bool> has_other_holders{false};

}  // namespace

void note_holder() noexcept {
  const ThreadState* first = first_holder;
  if (first == this_thread.state || has_other_holders) return;
  if (first != nullptr || !first_holder.compare_exchange_strong(first, this_thread.state)) {
    has_other_holders = true;
  }
}

CUresult complete(const DriverCall& call, Outcome outcome) {
  if (outcome.target == nullptr) return outcome.status;
  return outcome.is_submission ? submit(call) : call.forward();
}

Outcome handle_submission(const DriverCall& call) {
  // Only another thread that has held launches could be building now.
  const ThreadState* const first = first_holder;
  Outcome outcome = call.pass();
  outcome.is_submission = first != nullptr && (first != this_thread.state || has_other_holders);
  return outcome;
}

Outcome handle_graph_launch(const DriverCall& call) {
  await_unwaited_transfers(call.stream());
  return handle_submission(call);
}

Outcome handle_capture_begin(const DriverCall& call) {
  const Submission submission;
  const CUresult status = call.forward();
  if (status != CUDA_SUCCESS) return DriverCall::answer(status);
  note_capture_begun();
  try {
    origins().add(call.stream());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it counts as open for good.
  }
  return DriverCall::answer(status);
}

Outcome handle_capture_end(const DriverCall& call) {
  const CUresult status = call.forward();
  // Most failures end the capture too, but not all.
  const bool ended = status == CUDA_SUCCESS || status == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                     status == CUDA_ERROR_STREAM_CAPTURE_UNJOINED ||
                     (driver_is_usable() && runs_work(call.stream()));
  if (ended && origins().remove(call.stream())) note_capture_ended();
  return DriverCall::answer(status);
}

Outcome handle_instantiation(const DriverCall& call) {
  note_foreign_executable();
  return call.pass();
}

Outcome handle_hidden_work(const DriverCall& call) {
  const Submission submission;
  note_hidden_work();
  return call.pass();
}

}  // namespace capgraph::detail
