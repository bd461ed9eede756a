#include "layer/hooks.hpp"

#include "layer/availability.hpp"
#include "layer/capture_gate.hpp"
#include "layer/launch_hook.hpp"
#include "layer/lazy_loading.hpp"
#include "layer/look_ups.hpp"
#include "layer/stale_handles.hpp"
#include "layer/streams.hpp"
#include "layer/threads.hpp"
#include "layer/transfer_hook.hpp"

namespace capgraph::detail {
namespace {

using Hook = CallRule::Hook;
using Sends = CallRule::Sends;

void send_before(const DriverCall& call) {
  const CallRule& rule = call.rule();
  if (rule.loaded >= 0) send_before_first_use(call);
  if (rule.sends == Sends::nothing) return;
  if (rule.sends == Sends::all) return send_all(call.name());
  send_own(call.name());
  // A blocking copy may wait for the default stream of whichever device its memory is on.
  if (rule.sends == Sends::stream) {
    send_others_before(call.stream(), rule.stream == CallRule::default_stream);
  }
}

/// A wait is made in any case, and then reports what went wrong with the launches before it.
Outcome wait(const DriverCall& call) {
  ThreadTape* const tape = this_thread.tape;
  if (tape != nullptr) tape->note_wait();
  const CUresult earlier = tape != nullptr ? tape->take_error() : CUDA_SUCCESS;
  const bool for_device = call.rule().hook == Hook::device_wait;
  if (earlier == CUDA_SUCCESS && !for_device) return call.pass();
  const CUresult status = for_device ? wait_for_device(call) : call.forward(3);
  return DriverCall::answer(status != CUDA_SUCCESS ? status : earlier);
}

/// A keyed body's check needs the address.
Outcome allocate(const DriverCall& call) {
  ThreadTape* const tape = this_thread.tape;
  if (tape == nullptr || !tape->check) return call.pass();
  const CUresult status = call.forward(4);
  if (status == CUDA_SUCCESS) tape->check->see_allocated(*call.argument<CUdeviceptr*>(0));
  return DriverCall::answer(status);
}

Outcome create_stream(const DriverCall& call) {
  const CUresult status = call.forward(3);
  try {
    if (status == CUDA_SUCCESS) {
      note_stream_created(*call.argument<CUstream*>(0), call.argument<unsigned>(1));
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it counts as blocking.
  }
  return DriverCall::answer(status);
}

Outcome run_hook(const DriverCall& call) {
  switch (call.rule().hook) {
    case Hook::wait:
    case Hook::device_wait: return wait(call);
    case Hook::allocate: return allocate(call);
    case Hook::stream_create: return create_stream(call);
    case Hook::stream_destroy: note_stream_destroyed(call.argument<CUstream>(0)); break;
    case Hook::function_attribute:
    case Hook::kernel_attribute: return handle_attribute_change(call);
    case Hook::cache_config: return handle_cache_config(call);
    case Hook::context_setting: return handle_context_setting(call);
    case Hook::module_unload:
    case Hook::library_unload: return handle_unload(call);
    case Hook::context_retain: return handle_context_retain(call);
    case Hook::context_release: return handle_context_release(call);
    case Hook::context_end: return handle_context_end(call);
    case Hook::texture_reference:
      stand_aside("the program uses texture references, whose bindings a graph would freeze.");
      break;
    default: break;
  }
  return call.pass();
}

}  // namespace

Outcome handle(const DriverCall& call) {
  const Hook hook = call.rule().hook;
  if (hook == Hook::look_up) return answer_look_up(call);
  if (this_thread.inside_layer || call.rule().is_query() || !note_driver_call()) return call.pass();
  const Handling handling;
  try {
    if (hook == Hook::launch || hook == Hook::cooperative_launch || hook == Hook::extended_launch) {
      return handle_launch(call);
    }
    if (hook == Hook::unreadable) {
      stand_aside("the program uses a version of a driver function that is newer than the layer.");
    }
    if (ThreadTape* const tape = this_thread.tape; tape != nullptr && tape->check) {
      tape->check->see(call, call.stream());
    }
    if ((hook == Hook::memset || hook == Hook::copy) && hold_transfer(call)) {
      return DriverCall::answer(CUDA_SUCCESS);
    }
    send_before(call);
    return run_hook(call);
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
    return DriverCall::answer(CUDA_ERROR_OUT_OF_MEMORY);
  }
}

}  // namespace capgraph::detail
