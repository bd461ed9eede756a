#include "layer/hooks/stream_hook.hpp"

#include "layer/hold/sending.hpp"
#include "layer/send/streams.hpp"

namespace capgraph::detail {
namespace {

Outcome change_attributes(const DriverCall& call, std::optional<CUstreamAttrID> attribute) {
  const CUresult status = call.forward();
  if (status == CUDA_SUCCESS) note_stream_attributes_changed(attribute);
  // Another thread may have begun a segment meanwhile, with the old ones.
  send_others_before(call, call.stream());
  return DriverCall::answer(status);
}

}  // namespace

Outcome handle_stream_create(const DriverCall& call, CUstream* stream, unsigned flags) {
  const CUresult status = call.forward();
  try {
    if (status == CUDA_SUCCESS && driver_is_usable()) {
      note_stream_created(*stream,
                          (flags & CU_STREAM_NON_BLOCKING) != 0 ? DeviceSet() : current_device());
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it counts as blocking.
  }
  return DriverCall::answer(status);
}

Outcome handle_stream_attribute(const DriverCall& call, CUstream /*stream*/,
                                CUstreamAttrID attribute) {
  return change_attributes(call, attribute);
}

Outcome handle_stream_attributes(const DriverCall& call) {
  return change_attributes(call, std::nullopt);
}

Outcome handle_stream_destroy(const DriverCall& call, CUstream stream) {
  note_stream_destroyed(stream);
  return call.pass();
}

}  // namespace capgraph::detail
