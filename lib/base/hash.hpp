#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace capgraph::detail {

inline std::size_t mix(std::size_t hash, std::uint64_t word) noexcept {
  const std::uint64_t product = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
  return product ^ (product >> 32U);
}

inline std::size_t mix_bytes(std::size_t hash, const void* data, std::size_t size) noexcept {
  const auto* const bytes = static_cast<const unsigned char*>(data);
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
    std::memcpy(&word, bytes + at, sizeof word);
    hash = mix(hash, word);
  }
  for (; at < size; ++at) hash = mix(hash, bytes[at]);
  return hash;
}

}  // namespace capgraph::detail
