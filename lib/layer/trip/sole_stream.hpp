#pragma once

#include "common/backoff.hpp"
#include "layer/hold/thread_state.hpp"
#include "layer/trip/read_habits.hpp"

namespace capgraph::detail {

/// What the thread that has [sole use](../hold/sole_use.hpp) of the GPU knows of its one stream.
/// There is one of these in the process.
class SoleStream {
 public:
  /// What was true of the context and the stream when sole use began. A change to any ends it.
  struct Traits {
    bool is_blocking = false;
    /// Polling can stand in for a wait: nothing prints, and the program hasn't asked to sleep.
    bool polls = false;
    bool reaches_pageable_memory = false;
    /// On some cards, the host may touch managed memory only while no kernel has been launched.
    bool may_launch_unasked = false;
  };

  /// Null unless this thread has sole use, in its current context. In another context, that ends.
  [[nodiscard]] static SoleStream* find(const char* cause) noexcept;

  /// After a wait: begins sole use of the thread's latest stream, if it can and that has paid.
  static void try_to_begin(ThreadState& state) noexcept;

  [[nodiscard]] CUstream stream() const noexcept { return stream_; }
  [[nodiscard]] CUcontext context() const noexcept { return context_; }
  [[nodiscard]] Staging& staging() const noexcept { return *staging_; }
  [[nodiscard]] const Traits& traits() const noexcept { return traits_; }
  [[nodiscard]] ReadHabits& habits() noexcept { return habits_; }

  /// Whether work on `other` comes after all of its work.
  [[nodiscard]] bool precedes(CUstream other) const noexcept {
    return other == stream_ || (other == CU_STREAM_LEGACY && (traits_.is_blocking || is_idle()));
  }

  /// Whether kernels can write memory that the host reads.
  [[nodiscard]] bool shares_host_memory() const noexcept;

  [[nodiscard]] bool is_idle() const noexcept { return count_work() == finished_at_; }

  /// Sole use has spared a trip.
  void note_gain() noexcept {
    ++gains_;
    waits_since_gain_ = 0;
  }

  /// The driver has made a wait for all its work. Sole use ends if that is all that ever happens.
  void note_driver_wait() noexcept;

  /// All its work has run. @param polled the driver wasn't asked.
  void note_finished(bool polled) noexcept;

  /// Changes what is owed, or pays at once if sole use has just ended.
  template <class Change>
  void owe(Change change) noexcept {
    gatherer_->change_owed_wait(change);
    pay_if_ended();
  }

  /// A transfer goes straight to the driver.
  void note_direct_transfer() noexcept;

  /// The present call goes to the driver, and if it succeeds, all the stream's work has run.
  void expect_finish() noexcept { expects_finish_ = true; }
  [[nodiscard]] bool take_expected_finish() noexcept {
    return std::exchange(expects_finish_, false);
  }

  /// Whether its unfinished work may write memory that the host reads without a call.
  [[nodiscard]] bool may_write_host() const noexcept { return may_write_host_; }
  void note_host_write() noexcept { may_write_host_ = true; }

  /// Space in the pinned buffer, until the stream is next idle. Null if it is full.
  [[nodiscard]] std::byte* reserve(std::size_t bytes) noexcept;

  // Events.

  /// A read then has to wait for that, even if its value has been fetched.
  void note_event(CUevent event) noexcept {
    event_ = event;
    forget_fetched();
  }
  /// The latest since the stream was last waited for, or null.
  [[nodiscard]] CUevent event() const noexcept { return event_; }
  [[nodiscard]] CUevent take_event() noexcept { return std::exchange(event_, nullptr); }

  // Uploads ahead of a pass's launches.

  /// Whether it is idle but for a few of those.
  [[nodiscard]] bool may_open_with_upload() const noexcept;
  void note_opening_upload() noexcept;

  // A move to the host that signals.

  [[nodiscard]] std::uint32_t next_result_signal() noexcept { return ++result_signals_; }
  /// That move has just been held.
  void note_result_signal() noexcept { result_signal_at_ = count_work(); }
  [[nodiscard]] bool ends_with_result_signal() const noexcept;
  [[nodiscard]] bool has_result_signal() const noexcept;

  // Values that were fetched ahead of their reads.

  /// Where to put the bytes of `range`. They are dropped with the stream's next work.
  [[nodiscard]] std::byte* keep_fetched(AddressRange range) noexcept;
  /// Gives each once, so that a host which polls the GPU's memory reads it again.
  [[nodiscard]] const std::byte* take_fetched(AddressRange range) noexcept;
  void forget_fetched() noexcept { fetched_ = {}; }

 private:
  [[nodiscard]] std::uint64_t count_work() const noexcept {
    return gatherer_->count_steps() + direct_transfers_;
  }
  [[nodiscard]] bool begin(ThreadState& state, StreamState& stream, Staging& staging) noexcept;
  static void pay_if_ended() noexcept;

  Gatherer* gatherer_ = nullptr;
  CUstream stream_ = nullptr;
  CUcontext context_ = nullptr;
  Staging* staging_ = nullptr;
  Traits traits_;

  Backoff beginnings_;
  bool has_begun_ = false;  ///< And `beginnings_` hasn't heard how that went.
  std::size_t gains_ = 0;
  std::size_t waits_since_gain_ = 0;

  // Those that end in `at` are values of `count_work`.
  std::uint64_t direct_transfers_ = 0;
  std::uint64_t finished_at_ = 0;
  std::uint64_t opened_at_ = 0;
  std::uint64_t result_signal_at_ = 0;
  std::size_t opening_uploads_ = 0;
  std::uint32_t result_signals_ = 0;
  std::size_t reserved_ = 0;
  CUevent event_ = nullptr;
  bool expects_finish_ = false;
  bool may_write_host_ = false;

  ReadHabits habits_;
  Reads fetched_;
  std::array<std::array<std::byte, FetchArguments::most_bytes>, FetchArguments::most_reads>
      values_{};
};

/// Only for a thread that had sole use when its present call began.
[[nodiscard]] SoleStream& sole_stream() noexcept;

}  // namespace capgraph::detail
