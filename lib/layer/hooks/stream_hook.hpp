#pragma once

#include "layer/driver/driver_call.hpp"

namespace capgraph::detail {

[[nodiscard]] Outcome handle_stream_create(const DriverCall& call, CUstream* stream,
                                           unsigned flags);
[[nodiscard]] Outcome handle_stream_attribute(const DriverCall& call, CUstream stream,
                                              CUstreamAttrID attribute);
[[nodiscard]] Outcome handle_stream_attributes(const DriverCall& call);
[[nodiscard]] Outcome handle_stream_destroy(const DriverCall& call, CUstream stream);

}  // namespace capgraph::detail
