#include "layer/trip/waits.hpp"

#include "layer/hold/sole_use.hpp"
#include "layer/process/exposure.hpp"
#include "layer/trip/skipping.hpp"
#include "layer/trip/trip.hpp"

namespace capgraph::detail {
namespace {

std::optional<CUresult> answer_for_idle_stream(ThreadState& state, SoleStream& sole) {
  // What a kernel has printed may still be waiting for the driver's wait.
  if (!sole.traits().polls) return std::nullopt;
  // Libraries record an event of their own between a read and their wait.
  if (sole.event() != nullptr) {
    if (has_exposure(Exposure::sharing)) return std::nullopt;
    sole.owe([event = sole.take_event()](OwedWait& owed, std::size_t) { owed.owe(event); });
  }
  sole.note_gain();
  state.count(&Savings::polled_waits);
  return state.gatherer.take_error();
}

std::optional<CUresult> make_trip(const DriverCall& call, ThreadState& state, SoleStream& sole) {
  const void* const kernel = state.gatherer.take_last_kernel();
  const Reads habitual = kernel != nullptr ? sole.habits().begin_wait(kernel, false) : Reads{};
  Trip trip(state, sole.staging(), &sole, call.name());
  if (habitual.count > 0 && !has_exposure(Exposure::sharing) && state.gatherer.may_join() &&
      trip.fetch(std::nullopt, habitual)) {
    return trip.await_fetch(nullptr);
  }
  return sole.ends_with_result_signal() ? std::optional(trip.await_result_signal()) : std::nullopt;
}

}  // namespace

std::optional<CUresult> answer_wait(const DriverCall& call, std::optional<CUstream> stream) {
  SoleStream* const sole = SoleStream::find(call.name());
  if (sole == nullptr) {
    note_wait_without_sole_use();
    return std::nullopt;
  }
  if (stream && !sole->precedes(*stream)) {
    end_sole_use(call.name());
    return std::nullopt;
  }
  ThreadState& state = *this_thread.state;
  std::optional<CUresult> status;
  if (sole->is_idle()) {
    status = answer_for_idle_stream(state, *sole);
    if (status) note_resting();
  } else if (skip_wait(state, *sole)) {
    status = state.gatherer.take_error();
  } else {
    status = make_trip(call, state, *sole);
    if (status) end_wait();
  }
  if (!status) sole->expect_finish();
  return status;
}

void note_driver_wait(CUresult status) noexcept {
  if (!has_sole_use()) return;
  const bool finished = sole_stream().take_expected_finish();
  if (status != CUDA_SUCCESS) return end_sole_use(nullptr);
  if (finished) sole_stream().note_driver_wait();
}

Outcome record_event(const DriverCall& call, CUevent event) {
  SoleStream* const sole = SoleStream::find(call.name());
  if (sole == nullptr) return call.pass();
  if (call.stream() != sole->stream()) {
    end_sole_use(call.name());
    return call.pass();
  }
  // An event's time must come after any wait that the program has made, and an event that is owed
  // mustn't come to stand for later work.
  bool must_pay = false;
  sole->owe([&](OwedWait& owed, std::size_t) {
    owed.note_work();
    must_pay = owed.exists();
  });
  if (must_pay) pay_owed_wait(call.name());
  const CUresult status = call.forward();
  status == CUDA_SUCCESS ? sole->note_event(event) : end_sole_use(nullptr);
  return DriverCall::answer(status);
}

}  // namespace capgraph::detail
