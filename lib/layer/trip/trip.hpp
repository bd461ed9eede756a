#pragma once

#include "layer/trip/sole_stream.hpp"

namespace capgraph::detail {

/// A call's way to the GPU through its thread's segment: its steps join that, and the call may then
/// wait for them. It lives for one call.
class Trip {
 public:
  /// @param sole null if the thread hasn't sole use. The stream must be the gatherer's latest.
  Trip(ThreadState& state, Staging& staging, SoleStream* sole, const char* call) noexcept
      : state_(state), staging_(staging), sole_(sole), call_(call) {}
  Trip(const Trip&) = delete;
  Trip& operator=(const Trip&) = delete;
  ~Trip();

  // These return false if the step couldn't be held.

  /// Holds a move, and then its signal if it has one.
  [[nodiscard]] bool move(MoveArguments arguments);

  /// Holds a fetch of `wanted`, if there is one, and of the reads that habitually follow.
  [[nodiscard]] bool fetch(std::optional<AddressRange> wanted, const Reads& habitual);

  // These send, and wait for the stream. They return what the program's call must.

  /// @param to gets what `fetch` wanted. @returns nothing if the fetch was never run.
  [[nodiscard]] std::optional<CUresult> await_fetch(void* to);
  [[nodiscard]] CUresult await_result_signal();

 private:
  [[nodiscard]] bool hold(const OwnLaunch& launch, bool is_unasked = false);
  template <class HasArrived>
  [[nodiscard]] CUresult await(HasArrived has_arrived);

  /// Calls `visit` with each word of the mailbox that holds part of that read, and its offset.
  template <class Visit>
  void for_each_word(std::size_t read, Visit visit) const;
  [[nodiscard]] bool has_fetched() const noexcept;
  void copy_out(std::size_t read, void* to) const noexcept;

  ThreadState& state_;
  Staging& staging_;
  SoleStream* sole_;
  const char* call_;
  Staging::Mailbox* mailbox_ = nullptr;
  Reads reads_;
};

/// The thread's call could have joined a segment, had this context its `Staging`.
void note_want_of_staging() noexcept;

/// Call it last in a call that has waited for the GPU.
void end_wait() noexcept;

}  // namespace capgraph::detail
