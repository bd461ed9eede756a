#pragma once

#include <string_view>

namespace capgraph::detail {

/// Whether the file name of any shared library of this process starts like this.
[[nodiscard]] bool is_loaded(std::string_view prefix) noexcept;

/// That tool reports each failed driver call as an error of the program's, even one that only asks
/// a question, unless the runtime has made it.
[[nodiscard]] inline bool under_compute_sanitizer() noexcept {
  return is_loaded("libsanitizer-collection.so");
}

}  // namespace capgraph::detail
