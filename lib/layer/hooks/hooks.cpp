#include "layer/hooks/hooks.hpp"

#include "layer/hold/threads.hpp"
#include "layer/hooks/lazy_loading.hpp"

namespace capgraph::detail {
namespace {

using Sends = CallRule::Sends;

void send_before(const DriverCall& call) {
  const CallRule& rule = call.rule();
  if (rule.loaded != CallRule::no_argument) send_before_first_use(call);
  if (rule.sends == Sends::nothing) return;
  if (rule.sends == Sends::all) return send_all(call.name());
  send_own(call.name());
  // A blocking copy may wait for the default stream of whichever device its memory is on.
  if (rule.sends == Sends::stream) {
    send_others_before(call.stream(), rule.stream == CallRule::no_argument);
  }
}

}  // namespace

Outcome handle(const DriverCall& call) {
  const CallRule& rule = call.rule();
  if (this_thread.inside_layer || rule.is_query() || !note_driver_call()) return call.pass();
  const Handling handling;
  try {
    if (rule.check != nullptr && this_thread.state != nullptr && this_thread.state->check)
      rule.check(call);
    send_before(call);
    return rule.handler != nullptr ? rule.handler(call) : call.pass();
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
    return DriverCall::answer(CUDA_ERROR_OUT_OF_MEMORY);
  }
}

}  // namespace capgraph::detail
