#include "layer/entry/entry_points.hpp"
#include "layer/entry/look_ups.hpp"
#include "layer/entry/redirection.hpp"
#include "layer/hooks/hooks.hpp"
#include "layer/hooks/profiler_hook.hpp"
#include "layer/hooks/submission_hook.hpp"

namespace capgraph::detail {

/// Called by every stub.
extern "C" [[gnu::used]] Outcome capgraph_dispatch(unsigned index,
                                                   const DriverCall::Word* registers,
                                                   const DriverCall::Word* stack,
                                                   const void* caller) {
  const DriverCall call(entry_point(index), registers, stack, caller);
  if (entry_point(index).rule == nullptr) return bind_late(call);
  if (&call.rule() == &profiler_switch) return handle_profiler_switch(call);
  const Outcome outcome = call.rule().looks_up ? answer_look_up(call) : handle(call);
  if (!outcome.is_submission) return outcome;
  // From here, a plain launch returns through the fewest frames.
  const Handling handling;
  return DriverCall::answer(submit(call));
}

}  // namespace capgraph::detail
