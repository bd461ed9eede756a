#pragma once

#include "layer/driver/call_rule.hpp"

// What the process has ever done that lets work on the GPU be seen, or changed, without a call of
// the driver.
namespace capgraph::detail {

void note_exposure(Exposure exposure) noexcept;
[[nodiscard]] bool has_exposure(Exposure exposure) noexcept;

}  // namespace capgraph::detail
