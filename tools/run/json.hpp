#pragma once

#include "run/comparison.hpp"
#include "run/report.hpp"

// The files of `--json` and `--trace`. Bytes that aren't UTF-8 become U+FFFD.
namespace capgraph::detail {

/// Either may be null.
[[nodiscard]] std::string to_json(const RunOptions& options, const Report* report,
                                  const Comparison* comparison);

/// In the Chrome trace format.
[[nodiscard]] std::string to_trace(const Report& report);

}  // namespace capgraph::detail
