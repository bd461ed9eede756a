#pragma once

#include "common/record.hpp"

// Under `capgraph-run --report`, these add to the counts that it prints. Otherwise they do nothing.
namespace capgraph::detail {

/// Counts this process among those that use the driver.
void publish_process() noexcept;

void publish(const Record& record) noexcept;

}  // namespace capgraph::detail
