#pragma once

#include <cstddef>
#include <cstdint>

// The memory that all regions' executables share.
namespace capgraph::detail {

/// Evicts from all regions, least recently used first, until they hold at most `bytes`.
/// @param unused_since spares what was used at or after this time of `GraphCache::now`.
void trim_all_caches(std::size_t bytes, std::uint64_t unused_since = UINT64_MAX);

/// Evicts so that `bytes` more would fit under the limit, as far as that is possible.
void make_room_in_all_caches(std::size_t bytes, std::uint64_t unused_since = UINT64_MAX);

/// True once after each `set_memory_limit`, since thousands of regions may lack room at once.
[[nodiscard]] bool first_to_lack_room() noexcept;

}  // namespace capgraph::detail
