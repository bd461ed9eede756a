#include "layer/hooks/hooks.hpp"

#include "layer/hold/sending.hpp"
#include "layer/hold/sole_use.hpp"
#include "layer/hold/threads.hpp"
#include "layer/hooks/lazy_loading.hpp"
#include "layer/hooks/watched_call.hpp"
#include "layer/process/exposure.hpp"
#include "layer/process/records.hpp"
#include "layer/trip/sole_stream.hpp"

namespace capgraph::detail {
namespace {

using Effect = CallRule::Effect;
using Sends = CallRule::Sends;

void note_effect(const DriverCall& call) {
  const CallRule& rule = call.rule();
  if (rule.effect == Effect::none) return;
  if (note_working()) watch_thread_end();
  if (rule.effect == Effect::works || !has_sole_use()) {
    end_sole_use(call.name());
  } else if (rule.effect != Effect::decided) {
    if (rule.effect == Effect::looks || OwedWait::has_postponed()) pay_owed_wait(call.name());
    sole_stream().forget_fetched();
  }
  if (rule.exposure != Exposure::none) note_exposure(rule.exposure);
}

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

Outcome apply_rule(const DriverCall& call) {
  const CallRule& rule = call.rule();
  try {
    if (rule.check != nullptr && this_thread.state != nullptr && this_thread.state->check) {
      rule.check(call);
    }
    note_effect(call);
    if (rule.shortcut != nullptr) {
      if (const std::optional<CUresult> status = rule.shortcut(call)) {
        return DriverCall::answer(*status);
      }
    }
    send_before(call);
    return rule.handler != nullptr ? rule.handler(call) : call.pass();
  } catch (const std::bad_alloc&) {
    stand_aside("memory ran out.");
    return DriverCall::answer(CUDA_ERROR_OUT_OF_MEMORY);
  }
}

}  // namespace

Outcome handle(const DriverCall& call) {
  if (this_thread.inside_layer || call.rule().is_query() || !note_driver_call()) return call.pass();
  const Handling handling;
  return is_watching().load(std::memory_order_relaxed) ? watch(call, apply_rule) : apply_rule(call);
}

}  // namespace capgraph::detail
