#include "common/loaded_libraries.hpp"

#include <link.h>

namespace capgraph::detail {

bool is_loaded(std::string_view prefix) noexcept {
  const auto matches = [](dl_phdr_info* info, std::size_t /*size*/, void* wanted) {
    const std::string_view path = info->dlpi_name;
    const std::string_view start = *static_cast<std::string_view*>(wanted);
    return static_cast<int>(path.substr(path.rfind('/') + 1, start.size()) == start);
  };
  return dl_iterate_phdr(matches, &prefix) != 0;
}

}  // namespace capgraph::detail
