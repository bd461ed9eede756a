#include "layer/process/exposure.hpp"

#include <array>
#include <atomic>

namespace capgraph::detail {
namespace {

std::atomic<bool>& flag_of(Exposure exposure) {
  static std::array<std::atomic<bool>, 3> flags{};
  return flags[static_cast<std::size_t>(exposure)];
}

}  // namespace

void note_exposure(Exposure exposure) noexcept { flag_of(exposure) = true; }
bool has_exposure(Exposure exposure) noexcept { return flag_of(exposure); }

}  // namespace capgraph::detail
