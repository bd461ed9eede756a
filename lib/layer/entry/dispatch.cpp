#include "layer/entry/entry_points.hpp"
#include "layer/entry/look_ups.hpp"
#include "layer/hooks/hooks.hpp"

namespace capgraph::detail {

/// Called by every stub.
extern "C" [[gnu::used]] Outcome capgraph_dispatch(unsigned index,
                                                   const DriverCall::Word* registers,
                                                   const DriverCall::Word* stack,
                                                   const void* caller) {
  const EntryPoint* const entry = entry_point(index);
  if (entry == nullptr) return DriverCall::answer(CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND);
  const DriverCall call(*entry, registers, stack, caller);
  return call.rule().looks_up ? answer_look_up(call) : handle(call);
}

}  // namespace capgraph::detail
