#include "base/trace.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace capgraph::detail {
TraceRange::TraceRange(const char* name) noexcept { nvtxRangePushA(name); }
TraceRange::~TraceRange() { nvtxRangePop(); }
}  // namespace capgraph::detail

#else

namespace capgraph::detail {
TraceRange::TraceRange(const char* /*name*/) noexcept {}
TraceRange::~TraceRange() = default;
}  // namespace capgraph::detail

#endif
