#pragma once

#include <capgraph/place.hpp>
#include <capgraph/stats.hpp>

#include <string>
#include <vector>

namespace capgraph::detail {

struct ReportRow {
  Place place;
  Stats stats;
  std::string advice;
};

/// Adds the row's counters to the row for its place, or appends it.
void merge(std::vector<ReportRow>& rows, const ReportRow& row);

std::string to_table(const std::vector<ReportRow>& rows);

}  // namespace capgraph::detail
