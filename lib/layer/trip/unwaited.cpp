#include "layer/trip/unwaited.hpp"

#include "common/wait_until.hpp"
#include "layer/hold/sending.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/hold/thread_state.hpp"

#include <array>
#include <new>
#include <utility>

namespace capgraph::detail {
namespace {

constexpr const char* streams_overlap =
    "memsets and asynchronous copies stopped going with the launches as kernels, because the "
    "program works on several streams at once.";

/// The work ahead of a transfer may itself be waiting for the launch.
constexpr std::chrono::milliseconds longest_wait{100};

/// The one stream that may have unwaited transfers.
struct Pending {
  std::mutex mutex;
  std::shared_ptr<StreamState> stream;
};

Pending& pending() {
  // It outlives the exit handlers. It isn't on the heap, since no caller could deal with a failure.
  alignas(Pending) static std::array<std::byte, sizeof(Pending)> room;
  static auto& instance = *new (room.data()) Pending;
  return instance;
}

/// That stream, for comparing without the lock. While a thread is waiting, it matches none.
std::atomic<const void*> pending_mark{nullptr};
std::atomic<bool> has_overlapped{false};

/// Returns whether it had finished already.
bool finish(StreamState& stream) {
  hurry_others(DeviceSet::all());
  int looks = 0;
  wait_until(
      [&] {
        ++looks;
        bool is_idle = stream.is_released();
        stream.if_idle([&] { is_idle = true; });
        return is_idle;
      },
      longest_wait);
  return looks == 1;
}

/// Waits for the transfers of any other stream than `next`, which then takes its place.
void replace_pending(std::shared_ptr<StreamState> next) {
  if (pending_mark != nullptr) {
    // A full queue can hold these up for good, so they come before the lock.
    end_sole_use(launch_on_other_stream);
    send_own(launch_on_other_stream);
  }
  const std::lock_guard lock(pending().mutex);
  // A thread that holds another transfer meanwhile then either has it sent, or comes for the lock.
  pending_mark = &pending();
  const std::shared_ptr<StreamState> last = std::exchange(pending().stream, std::move(next));
  if (last && last != pending().stream && !finish(*last)) {
    has_overlapped = true;
    Record record;
    record.reason = streams_overlap;
    if (this_thread.state != nullptr) this_thread.state->add(record);
  }
  pending_mark = pending().stream.get();
}

bool is_pending_stream(CUstream stream) {
  const StreamState* const own =
      this_thread.state != nullptr ? this_thread.state->gatherer.latest_stream() : nullptr;
  if (own != nullptr && own == pending_mark) return own->handle == stream && !own->is_closed();
  const std::lock_guard lock(pending().mutex);
  const StreamState* const other = pending().stream.get();
  return other != nullptr && other->handle == stream && stream != CU_STREAM_PER_THREAD &&
         !other->is_closed();
}

}  // namespace

bool allows_unwaited_transfers() noexcept {
  return !has_overlapped.load(std::memory_order_relaxed);
}

void note_unwaited_transfer() noexcept {
  StreamState& stream = *this_thread.state->gatherer.latest_stream();
  if (pending_mark != &stream) replace_pending(stream.weak_from_this().lock());
}

void await_unwaited_transfers(CUstream stream) noexcept {
  if (pending_mark == nullptr || is_pending_stream(stream) || !runs_work(stream)) return;
  replace_pending(nullptr);
}

void forget_overlap() noexcept { has_overlapped = false; }

}  // namespace capgraph::detail
