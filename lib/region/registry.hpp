#pragma once

#include <cstddef>

// The memory that all regions' executables share.
namespace capgraph::detail {

/// Evicts from all regions, least recently used first, until they hold at most `bytes`.
void trim_all_caches(std::size_t bytes);

/// Evicts so that `bytes` more would fit under the limit, as far as that is possible.
void make_room_in_all_caches(std::size_t bytes);

}  // namespace capgraph::detail
