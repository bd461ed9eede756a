#include "run/report.hpp"

#include "common/segment_summary.hpp"
#include "places/place_text.hpp"

#include <dlfcn.h>

namespace capgraph::detail {
namespace {

using std::to_string;

std::string line(const std::string& words) { return "capgraph: " + words + "\n"; }

std::string describe_launches(const std::vector<const ProcessCounts*>& all) {
  Stats stats;
  for (const ProcessCounts* const counts : all) add_tally(stats, counts->tally);
  return summarize_segments(stats);
}

std::string describe_times(const ProcessCounts& counts) {
  const auto waiting = static_cast<std::uint64_t>(counts.waiting);
  const std::uint64_t span = span_of(counts);
  std::string lines;
  if (span > 0) {
    lines += line("the program waited for " + time_in_words(waiting) +
                  (waiting > span ? ", added over its threads, in the " : " of the ") +
                  time_in_words(span) + " from its first launch to its last wait");
  }
  if (counts.tally[Count::graphs] > 0) lines += line(summarize_times(counts.tally));
  std::vector<Stats::Cut> cuts;
  for (const ProcessCounts::Cut& cut : counts.cuts) {
    if (cut.count > 0) add_cut(cuts, cut.cause.read(), cut.count);
  }
  return cuts.empty() ? lines
                      : lines + line("besides calls, segments were cut by " + summarize_cuts(cuts));
}

std::string describe_savings(const ProcessCounts& counts, bool skip_waits) {
  const SharedTally& tally = counts.tally;
  std::string lines;
  if (tally[Count::joined_transfers] + tally[Count::polled_waits] > 0) {
    lines += line(to_string(tally[Count::joined_transfers]) +
                  " small transfers went with the launches, and " +
                  to_string(tally[Count::polled_waits]) + " waits didn't need the driver");
  }
  if (!skip_waits) return lines;
  lines += line(to_string(tally[Count::skipped_waits]) + " waits were skipped");
  const std::vector<std::string> reasons = reasons_of(counts);
  const bool is_explained = std::any_of(
      reasons.begin(), reasons.end(),
      [](const std::string& reason) { return reason.find("skipped") != std::string::npos; });
  if (tally[Count::skipped_waits] > 0 || is_explained) return lines;
  return lines + line(
                     "waits are skipped only in a loop that has made dozens of them, while one "
                     "thread gives the GPU all its work, on one stream other than the per-thread "
                     "one.");
}

std::string describe_reasons(const ProcessCounts& counts, const Places& places) {
  std::string lines = describe_unheld(places);
  for (const std::string& reason : reasons_of(counts)) {
    if (lines.find(reason) == std::string::npos) lines += line(reason);
  }
  return lines;
}

std::string describe(const ProcessReport& process, bool skip_waits) {
  const ProcessCounts& counts = process.log->counts;
  std::string reasons = describe_reasons(counts, process.places);
  if (!reasons.empty() && counts.tally[Count::launches] == 0) return reasons;
  std::string lines = line(describe_launches({&counts})) + describe_times(counts) +
                      describe_savings(counts, skip_waits) + reasons;
  if (process.suggests_skipping) {
    lines += line("--skip-waits might save about " + time_in_words(process.places.skippable_ns) +
                  ", unless the program reads the clock after each wait, or its kernels print.");
  }
  return lines + to_table(process.places);
}

/// The layer has to see dozens of waits before it skips one.
bool would_skipping_pay(const ProcessLog& process, const Places& places) {
  constexpr std::uint64_t least_ns = 2'000'000;
  constexpr std::uint64_t least_share = 20;
  return places.skippable_ns > std::max(least_ns, span_of(process.counts) / least_share);
}

}  // namespace

std::string why_no_driver_call() {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    return "no NVIDIA driver is installed: libcuda.so.1 can't be loaded. So the layer saw no call "
           "of the CUDA driver.";
  }
  return "the layer saw no call of the CUDA driver. The command doesn't use CUDA, or it is "
         "statically linked, or it clears LD_PRELOAD.";
}

Report make_report(const LogFile& file) {
  Report report{file, {}, file.log().saw_driver ? "" : why_no_driver_call()};
  if (!file.log().saw_driver) return report;
  const std::vector<const ProcessLog*> processes = file.processes();
  const auto has_launched = [](const ProcessLog* process) {
    return process->counts.first_launch != 0;
  };
  const bool any_has_launched = std::any_of(processes.begin(), processes.end(), has_launched);
  PlaceFinder finder;
  for (const ProcessLog* const process : processes) {
    // A launcher may look for GPUs.
    if (any_has_launched && !has_launched(process)) continue;
    Places places = finder.find(process->sites);
    const bool suggests_skipping = !file.log().skips_waits && would_skipping_pay(*process, places);
    report.processes.push_back({process, std::move(places), suggests_skipping});
  }
  return report;
}

std::string to_text(const Report& report) {
  if (!report.why_empty.empty()) return line(report.why_empty);
  const RunLog& log = report.file.log();
  const std::size_t others = log.process_count - report.file.processes().size();
  const bool has_several = report.processes.size() + others > 1;
  std::string lines = log.defers_only_marked ? line(only_marked_note) : "";
  if (has_several) {
    lines += line("in all processes, " + describe_launches(report.file.all_counts()));
  }
  for (const ProcessReport& process : report.processes) {
    if (has_several || process.log->rank.hash != 0) {
      lines += "\n" + line("== " + title_of(*process.log));
    }
    lines += describe(process, log.skips_waits);
  }
  if (others > 0) {
    lines +=
        "\n" +
        line("== " + to_string(others) + " more processes, for whose places there was no room") +
        line(describe_launches({&log.others})) + describe_reasons(log.others, {});
  }
  return lines;
}

}  // namespace capgraph::detail
