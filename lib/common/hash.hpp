#pragma once

#include <array>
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
  const auto word = [bytes](std::size_t at) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes + at, sizeof value);
    return value;
  };
  std::size_t at = 0;
  // Each product waits for the one before it, so long inputs go through several chains at once.
  std::array<std::size_t, 4> chains{};
  if (size >= 2 * sizeof chains) {
    for (; at + sizeof chains <= size; at += sizeof chains) {
      for (std::size_t i = 0; i < chains.size(); ++i) {
        chains[i] = mix(chains[i], word(at + (i * sizeof(std::uint64_t))));
      }
    }
    for (const std::size_t chain : chains) hash = mix(hash, chain);
  }
  for (; at + sizeof(std::uint64_t) <= size; at += sizeof(std::uint64_t)) {
    hash = mix(hash, word(at));
  }
  for (; at < size; ++at) hash = mix(hash, bytes[at]);
  return hash;
}

}  // namespace capgraph::detail
