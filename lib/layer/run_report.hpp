#pragma once

#include <cstddef>

// Under `capgraph-run --report`, these add to the counts that it prints. Otherwise they do nothing.
namespace capgraph::detail {

void report_driver_call() noexcept;
void report_launch() noexcept;
void report_graph(std::size_t launches) noexcept;
void report_cut(const char* cause) noexcept;
void report_pause() noexcept;
void report_inactive(const char* reason) noexcept;

}  // namespace capgraph::detail
