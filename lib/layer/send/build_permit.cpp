#include "layer/send/build_permit.hpp"

#include "common/wait_until.hpp"
#include "layer/driver/real_driver.hpp"
#include "layer/send/precedence.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

namespace capgraph::detail {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

// Driver 580 first grows a pool for the 33rd executable, or for about the 4,000th node. What is
// spent of this is never given back, since a destroyed executable may still be in flight.
std::atomic<long> executables_with_room{24};
std::atomic<long> nodes_with_room{2048};
constexpr std::size_t argument_bytes_per_node = 256;

/// A launch-bound program's queues empty in less time than this, which is about that of a build.
constexpr microseconds longest_drain{150};
/// A thread may have lost its processor in the middle of a call.
constexpr std::chrono::milliseconds longest_submission{5};
/// Where those times pass in vain, the layer waits ever more rarely. It still looks without
/// waiting.
constexpr microseconds shortest_rest{1'000};
constexpr microseconds longest_rest{64'000};

// Each side counts itself in before it looks at the other, so they can't both go ahead.
ThreadCount submissions;
alignas(64) std::atomic<bool> building{false};

std::atomic<int> captures{0};
std::atomic<bool> has_hidden_work{false};

// These two belong to whoever has set `building`.
Clock::time_point rest_until;
microseconds next_rest = shortest_rest;

bool take(std::atomic<long>& room, std::size_t amount) {
  return room > 0 && (room -= static_cast<long>(amount)) >= 0;
}

}  // namespace

Submission::Submission() noexcept {
  Precedence::give_way();
  entry_ = submissions.enter();
  while (building) {
    submissions.leave(entry_);
    wait_until([] { return !building; });
    entry_ = submissions.enter();
  }
}

Submission::~Submission() { submissions.leave(entry_); }

void note_capture_begun() noexcept { ++captures; }
void note_capture_ended() noexcept { --captures; }
bool has_open_capture() noexcept { return captures > 0 || has_hidden_work; }
void note_foreign_executable() noexcept { executables_with_room = 0; }
void note_hidden_work() noexcept { has_hidden_work = true; }

bool BuildPermit::acquire(std::size_t nodes, std::size_t argument_bytes, bool may_wait) noexcept {
  if (granted_) return *granted_;
  if (take(executables_with_room, 1) &&
      take(nodes_with_room, nodes + (argument_bytes / argument_bytes_per_node))) {
    granted_ = true;
    return true;
  }
  return acquire_once_idle(may_wait);
}

bool BuildPermit::acquire_if_idle() noexcept { return acquire_once_idle(false); }

bool BuildPermit::acquire_once_idle(bool may_wait) noexcept {
  if (real_driver().ctx_record_event != nullptr) {
    wait_until([&] {
      keeps_others_out_ = !building.exchange(true);
      return keeps_others_out_ || !may_wait;
    });
  }
  const bool idle = keeps_others_out_ && drain(may_wait);
  if (!idle) release();
  granted_ = idle;
  return idle;
}

bool BuildPermit::drain(bool may_wait) noexcept {
  const LayerDriver& cuda = real_driver();
  if (has_open_capture()) return false;
  const Clock::time_point start = Clock::now();
  const bool resting = !may_wait || start < rest_until;
  if (!resting) wait_until([] { return !submissions.exceeds(0); }, longest_submission);
  const Clock::time_point deadline = Clock::now() + (resting ? microseconds(0) : longest_drain);
  CUresult status =
      submissions.exceeds(0) || has_open_capture() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
  if (status == CUDA_SUCCESS && probe_ == nullptr) {
    status = cuda.event_create(&probe_, CU_EVENT_DISABLE_TIMING);
  }
  if (status == CUDA_SUCCESS) status = cuda.ctx_record_event(context_, probe_);
  if (status == CUDA_SUCCESS) {
    do {
      status = cuda.event_query(probe_);
    } while (status == CUDA_ERROR_NOT_READY && Clock::now() < deadline);
  }
  if (status == CUDA_SUCCESS) {
    rest_until = {};
    next_rest = shortest_rest;
  } else if (!resting) {
    rest_until = start + std::max<Clock::duration>(next_rest, 10 * (Clock::now() - start));
    next_rest = std::min(2 * next_rest, longest_rest);
  }
  return status == CUDA_SUCCESS;
}

void BuildPermit::release() noexcept {
  if (keeps_others_out_) building = false;
  keeps_others_out_ = false;
}

}  // namespace capgraph::detail
