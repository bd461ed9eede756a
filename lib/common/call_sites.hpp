#pragma once

#include "common/call_facts.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace capgraph::detail {

/// One stack from which a process has made one kind of driver call, and what those calls cost.
struct CallSite {
  using Index = std::uint32_t;
  using Number = std::atomic<std::uint64_t>;

  /// A return address. Its numbers are those of the file that it is in.
  struct Frame {
    std::uint32_t address;
    std::uint32_t function;  ///< Where the function starts.
    std::uint16_t file;      ///< The text of its path.
  };
  static constexpr std::size_t most_frames = 48;

  CallKind kind;
  bool waits;
  Direction direction;
  // Texts.
  std::uint16_t runtime_name;
  std::uint16_t driver_name;
  std::uint16_t cause;  ///< Of a cut, or of launches that weren't held.

  std::uint16_t depth;  ///< Zero for the calls whose stacks there was no room or time to keep.
  std::array<Frame, most_frames> frames;  ///< The innermost first.

  Number count;  ///< Of calls, or of the launches that weren't held.
  Number least_bytes;
  Number most_bytes;
  Number spent_ns;
  Number saving_ns;     ///< An estimate of what removing the calls would save.
  Number skippable_ns;  ///< The part of that which `--skip-waits` might save.

  /// How many of the calls came next to another site's wait, and the latest such site.
  Number followed;
  std::atomic<Index> leader;
};

/// The sites of one process, as plain data that another can map. All zeros is its empty state. A
/// site and its texts are complete before `count` covers it.
struct CallSites {
  std::atomic<CallSite::Index> count;
  std::array<CallSite, 1024> sites;
  std::array<char, 1U << 16U> texts;  ///< Each ends in a zero. That at 0 is empty.

  [[nodiscard]] std::size_t size() const noexcept {
    return std::min<std::size_t>(count, sites.size());
  }

  [[nodiscard]] std::string_view text(std::uint16_t at) const noexcept {
    return {&texts[at], strnlen(&texts[at], texts.size() - at)};
  }
};

}  // namespace capgraph::detail
