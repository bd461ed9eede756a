#pragma once

#include "layer/driver/real_driver.hpp"
#include "layer/send/segment_cache.hpp"

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

namespace capgraph::detail {

/// Call it after any stream's attributes have changed.
/// @param attribute which one, if only one.
void note_stream_attributes_changed(std::optional<CUstreamAttrID> attribute) noexcept;

/// Steps that are sent together.
struct Steps {
  Tape tape;
  std::size_t form = 0;         ///< A hash of all that a patch can't change.
  bool known_loop = false;      ///< See `SegmentCache::Request`.
  std::size_t own_kernels = 0;  ///< The layer's, which do transfers.
};

/// What the layer keeps for one stream that it has held launches for. Thread-safe.
///
/// Only its own thread can name a per-thread stream. Another thread sends on a substitute stream,
/// which waits for the work before the held launches; the owner later waits for the substitute.
class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  StreamState(CUstream its_handle, CUcontext its_context, CUdevice its_device,
              bool is_blocking) noexcept
      : handle(its_handle), context(its_context), device(its_device), blocking(is_blocking) {}

  const CUstream handle;
  const CUcontext context;
  const CUdevice device;
  const bool blocking;  ///< It synchronises with the legacy stream.

  [[nodiscard]] bool is(CUstream other, CUcontext its_context) const noexcept {
    return handle == other && context == its_context;
  }

  /// Whether its handle may now be another stream's.
  [[nodiscard]] bool is_closed() const noexcept { return closed_; }
  void close() noexcept { closed_ = true; }

  /// Must succeed on the launching thread before a segment is held.
  [[nodiscard]] bool prepare_to_hold() noexcept;

  /// Launches the tape: as a graph if it can, and otherwise kernel by kernel.
  /// @param record says, as its end so far, when the send began.
  /// @returns the status of the first launch that the driver refused.
  [[nodiscard]] CUresult send(Steps& steps, bool on_own_thread, std::size_t memory_limit,
                              Record& record) noexcept;

  /// Builds what couldn't be built while the GPU was busy, if it is idle now. Returns a record of
  /// each build, for a caller that has just waited for the GPU.
  [[nodiscard]] std::vector<Record> build_postponed(std::size_t memory_limit) noexcept;

  [[nodiscard]] bool has_postponed() const noexcept {
    return has_postponed_.load(std::memory_order_relaxed);
  }

  /// Runs `action`, with a `DriverAccess`, if the context is idle. No work is submitted meanwhile.
  template <class Action>
  void if_idle(Action action) {
    with_free_cache([&](const SegmentCache&) {
      BuildPermit permit(context, probe_);
      if (permit.acquire_if_idle()) action();
    });
  }

  /// The driver makes a host wait once about a thousand launches are queued, but counts a graph as
  /// one. This waits, for a second at most, while over two thousand are. Call it with no lock held.
  /// @returns whether it had to.
  bool wait_for_room() noexcept;

  /// Orders the per-thread stream after what another thread has sent for it.
  [[nodiscard]] CUresult rejoin() noexcept;

  /// Gives `action` the executables, unless they have been released.
  template <class Action>
  void with_cache(Action action) {
    const std::lock_guard lock(mutex_);
    use_cache(action);
  }

  /// The same, but does nothing while the stream is sending, since it may be stuck on a full queue.
  template <class Action>
  void with_free_cache(Action action) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) use_cache(action);
  }

  /// The stream is about to go. Returns whether another may inherit its executables, and its
  /// count of the segments that have yet to earn one.
  [[nodiscard]] bool prepare_for_heir() noexcept;

  /// Takes the executables of a closed stream, unless its work is unfinished: an executable never
  /// overlaps itself, so this stream would have to wait.
  [[nodiscard]] bool inherit_from(StreamState& closed) noexcept;

  /// Closes it, and destroys its every handle, which must be done while the context lives.
  void release() noexcept;
  [[nodiscard]] bool is_released() const noexcept { return released_; }

 private:
  template <class Action>
  void use_cache(Action action) {
    if (released_) return;
    const DriverAccess access(context);
    action(cache_);
  }

  /// It holds up other threads, so it is left until a substitute is needed.
  [[nodiscard]] CUresult make_substitute() noexcept;
  void read_attributes() noexcept;
  void launch_as_graph(Steps& steps, CUstream stream, std::size_t memory_limit, Record& record,
                       Stopwatch& watch) noexcept;
  [[nodiscard]] bool mark(CUstream stream) noexcept { return record_event(marker_, stream); }
  void count_sent(std::size_t launches, CUstream stream) noexcept;
  [[nodiscard]] static bool record_event(CUevent& event, CUstream stream) noexcept;

  std::atomic<bool> closed_{false};
  std::mutex mutex_;
  SegmentCache cache_;
  /// What its launches inherit. Empty if the driver wouldn't say.
  std::optional<AttributeList> attributes_;
  std::atomic<std::uint64_t> attributes_read_at_{0};
  CUevent marker_ = nullptr;
  CUevent probe_ = nullptr;
  /// Recorded in turn, each after another `launches_per_checkpoint`.
  std::array<CUevent, 3> checkpoints_{};
  std::size_t next_checkpoint_ = 0;
  std::size_t since_checkpoint_ = 0;
  std::atomic<bool> may_be_far_ahead_{false};
  CUstream substitute_ = nullptr;
  std::atomic<bool> has_postponed_{false};
  bool awaits_rejoin_ = false;
  std::atomic<bool> released_{false};
};

}  // namespace capgraph::detail
