#include "layer/hooks/stream_hook.hpp"

#include "layer/send/streams.hpp"

namespace capgraph::detail {

Outcome handle_stream_create(const DriverCall& call, CUstream* stream, unsigned flags) {
  const CUresult status = call.forward();
  try {
    if (status == CUDA_SUCCESS) note_stream_created(*stream, flags);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it counts as blocking.
  }
  return DriverCall::answer(status);
}

Outcome handle_stream_destroy(const DriverCall& call, CUstream stream) {
  note_stream_destroyed(stream);
  return call.pass();
}

}  // namespace capgraph::detail
