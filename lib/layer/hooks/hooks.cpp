#include "layer/hooks/hooks.hpp"

#include "layer/hold/sending.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/lazy_loading.hpp"

namespace capgraph::detail {
namespace {

using Sends = CallRule::Sends;

void send_before(const DriverCall& call) {
  const CallRule& rule = call.rule();
  if (rule.loaded != CallRule::no_argument) send_before_first_use(call);
  switch (rule.sends) {
    case Sends::nothing: return;
    case Sends::own: return send_own(call.name());
    case Sends::stream:
      send_own(call.name());
      send_others_before(call, call.stream());
      return;
    case Sends::loading: return send_before_loading(call, call.name());
    case Sends::devices: return send_for_devices(call);
    case Sends::all: return send_for_devices(call.name(), DeviceSet::all());
  }
}

}  // namespace

Outcome handle(const DriverCall& call) {
  const CallRule& rule = call.rule();
  if (this_thread.inside_layer || rule.is_query() || !note_driver_call()) return call.pass();
  const Handling handling;
  try {
    if (rule.check != nullptr && this_thread.state != nullptr && this_thread.state->check) {
      rule.check(call);
    }
    send_before(call);
    return rule.handler != nullptr ? rule.handler(call) : call.pass();
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
    return DriverCall::answer(CUDA_ERROR_OUT_OF_MEMORY);
  }
}

}  // namespace capgraph::detail
