#pragma once

namespace capgraph::detail {

/// Marks a scope in Nsight Systems. It does nothing where the toolkit lacks the NVTX headers.
class TraceRange {
 public:
  explicit TraceRange(const char* name) noexcept;
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

}  // namespace capgraph::detail
