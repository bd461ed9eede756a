#define FMT_HEADER_ONLY 1
#include "base/text.hpp"

#include <fmt/format.h>

#include <mutex>
#include <set>
#include <string_view>

namespace capgraph::detail {

std::string vtext(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

std::string to_text(Place place) {
  const std::string_view path = place.file;
  return text("{}:{}", path.substr(path.find_last_of("/\\") + 1), place.line);
}

Place lasting(Place place) {
  static auto& mutex = *new std::mutex;
  static auto& names = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  auto name = names.find(place.file);
  if (name == names.end()) name = names.emplace(place.file).first;
  return {name->c_str(), place.line};
}

}  // namespace capgraph::detail
