#include "region/report/report_table.hpp"

#include "base/text.hpp"
#include "common/segment_summary.hpp"
#include "cuda/layer_link.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace capgraph::detail {
namespace {

struct Column {
  const char* title;
  std::uint64_t Stats::* counter;
};

constexpr std::array<Column, 11> columns = {{
    {"calls", &Stats::calls},
    {"eager", &Stats::eager_runs},
    {"deferred", &Stats::deferred_calls},
    {"captures", &Stats::captures},
    {"failed", &Stats::failed_captures},
    {"updates", &Stats::updates},
    {"instantiations", &Stats::instantiations},
    {"replays", &Stats::replays},
    {"taped", &Stats::taped_runs},
    {"patched", &Stats::patched_nodes},
    {"evictions", &Stats::evictions},
}};

using Cells = std::vector<std::string>;

Cells titles() {
  Cells cells = {"region"};
  for (const Column& column : columns) cells.emplace_back(column.title);
  cells.insert(cells.end(), {"graphs", "MB"});
  return cells;
}

Cells cells_of(const ReportRow& row) {
  Cells cells = {to_text(row.place)};
  for (const Column& column : columns) cells.push_back(std::to_string(row.stats.*column.counter));
  cells.push_back(std::to_string(row.stats.cached_graphs));
  cells.push_back(text("{:.1f}", static_cast<double>(row.stats.cached_bytes) / 1e6));
  return cells;
}

std::string remark(const char* label, const std::string& words) {
  return words.empty() ? "" : text("    {}: {}\n", label, words);
}

std::string layer_memory() {
  std::size_t count = 0;
  std::size_t bytes = 0;
  if (layer() != nullptr) layer()->count_executables(&count, &bytes);
  if (count == 0) return {};
  return text("the layer holds {} graphs, of about {:.1f} MB\n", count,
              static_cast<double>(bytes) / 1e6);
}

}  // namespace

void merge(std::vector<ReportRow>& rows, const ReportRow& row) {
  const auto same = std::find_if(rows.begin(), rows.end(), [&](const ReportRow& other) {
    return other.place.line == row.place.line && std::strcmp(other.place.file, row.place.file) == 0;
  });
  if (same == rows.end()) {
    rows.push_back(row);
    return;
  }
  ReportRow sum = row;
  for (const Column& column : columns) sum.stats.*column.counter += same->stats.*column.counter;
  for (const auto counter : {&Stats::launches, &Stats::launches_seen, &Stats::launches_in_graphs}) {
    sum.stats.*counter += same->stats.*counter;
  }
  for (const Stats::Cut& cut : same->stats.cuts) add_cut(sum.stats.cuts, cut.cause, cut.count);
  if (sum.stats.last_reason.empty()) sum.stats.last_reason = same->stats.last_reason;
  *same = sum;
}

std::string to_table(const std::vector<ReportRow>& rows) {
  if (rows.empty()) return "capgraph: no regions\n";
  std::vector<Cells> lines = {titles()};
  for (const ReportRow& row : rows) lines.push_back(cells_of(row));
  std::vector<std::size_t> widths(lines.front().size());
  for (const Cells& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }

  std::string table;
  for (std::size_t line = 0; line < lines.size(); ++line) {
    table += text("{:<{}}", lines[line][0], widths[0]);
    for (std::size_t i = 1; i < widths.size(); ++i) {
      table += text("  {:>{}}", lines[line][i], widths[i]);
    }
    table += '\n';
    if (line == 0) continue;
    const ReportRow& row = rows[line - 1];
    if (row.stats.deferred_calls > 0) table += remark("deferred", summarize_segments(row.stats));
    table += remark("segments cut by", summarize_cuts(row.stats.cuts));
    table += remark("last reason", row.stats.last_reason);
    table += remark("not on the tape", row.stats.tape_reason);
    table += remark("slow", row.advice);
  }
  return table + layer_memory();
}

}  // namespace capgraph::detail
