#include "layer/entry/entry_points.hpp"
#include "layer/entry/look_ups.hpp"
#include "layer/entry/redirection.hpp"
#include "layer/hooks/hooks.hpp"
#include "layer/hooks/profiler_hook.hpp"

namespace capgraph::detail {

/// Called by every stub.
extern "C" [[gnu::used]] Outcome capgraph_dispatch(unsigned index,
                                                   const DriverCall::Word* registers,
                                                   const DriverCall::Word* stack,
                                                   const void* caller) {
  const DriverCall call(entry_point(index), registers, stack, caller);
  if (entry_point(index).rule == nullptr) return bind_late(call);
  if (&call.rule() == &profiler_switch) return handle_profiler_switch(call);
  return call.rule().looks_up ? answer_look_up(call) : handle(call);
}

}  // namespace capgraph::detail
