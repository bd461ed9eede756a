#pragma once

#include <cstddef>

namespace capgraph::detail {

/// How much this thread has uploaded so far in transfers that were too large to stage. A recording
/// of them would have had to keep a copy of it all.
[[nodiscard]] std::size_t bytes_uploaded_unstaged() noexcept;

}  // namespace capgraph::detail
