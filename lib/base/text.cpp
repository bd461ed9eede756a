#define FMT_HEADER_ONLY 1
#include "base/text.hpp"

#include <fmt/format.h>

#include <string_view>

namespace capgraph::detail {

std::string vtext(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

std::string to_text(Place place) {
  const std::string_view path = place.file;
  return text("{}:{}", path.substr(path.find_last_of("/\\") + 1), place.line);
}

}  // namespace capgraph::detail
