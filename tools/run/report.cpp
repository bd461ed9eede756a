#include "run/report.hpp"

#include "common/segment_summary.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <system_error>

namespace capgraph::detail {
namespace {

template <std::size_t Capacity>
std::string read(const RunCounts::Text<Capacity>& text) {
  return {text.letters.data(), strnlen(text.letters.data(), Capacity)};
}

std::string line(const std::string& words) { return "capgraph: " + words + "\n"; }

std::string describe_savings(const SharedTally& tally, bool skip_waits, const std::string& reasons) {
  using std::to_string;
  std::string lines;
  if (tally[Count::joined_transfers] + tally[Count::polled_waits] > 0) {
    lines += line(to_string(tally[Count::joined_transfers]) +
                  " small transfers went with the launches, and " +
                  to_string(tally[Count::polled_waits]) + " waits didn't need the driver");
  }
  if (!skip_waits) return lines;
  lines += line(to_string(tally[Count::skipped_waits]) + " waits were skipped");
  if (tally[Count::skipped_waits] > 0 || reasons.find("skipped") != std::string::npos) return lines;
  return lines + line(
                     "waits are skipped only in a loop that has made dozens of them, while one "
                     "thread gives the GPU all its work, on one stream other than the per-thread "
                     "one.");
}

}  // namespace

CountsFile::CountsFile()
    : path_(std::filesystem::absolute(std::filesystem::temp_directory_path() /
                                      "capgraph-run-XXXXXX")) {
  const int file = mkostemp(path_.data(), O_CLOEXEC);
  int error = file < 0 ? errno : posix_fallocate(file, 0, sizeof(RunCounts));
  if (error == 0) {
    void* const memory = mmap(nullptr, sizeof(RunCounts), PROT_READ, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) error = errno;
    counts_ = static_cast<const RunCounts*>(memory);
  }
  if (file >= 0) close(file);
  if (error == 0) return;
  if (file >= 0) unlink(path_.c_str());
  throw std::system_error(error, std::generic_category(),
                          "can't make " + path_ + " for the report");
}

CountsFile::~CountsFile() { unlink(path_.c_str()); }

std::string CountsFile::report(bool skip_waits) const {
  if (!saw_driver()) {
    return line(
        "the layer saw no call of the CUDA driver. The command doesn't use CUDA, or it is "
        "statically "
        "linked, or it clears LD_PRELOAD.");
  }
  std::string reasons;
  for (const auto& reason : counts_->reasons) {
    if (reason.hash != 0) reasons += line(read(reason));
  }
  if (!reasons.empty() && counts_->tally[Count::launches] == 0) return reasons;

  Stats stats;
  add_tally(stats, counts_->tally);
  for (const RunCounts::Cut& cut : counts_->cuts) {
    if (cut.count > 0) add_cut(stats.cuts, read(cut.cause), cut.count);
  }
  std::string lines = line(summarize_segments(stats));
  if (!stats.cuts.empty()) lines += line("segments cut by " + summarize_cuts(stats.cuts));
  lines += line(summarize_times(counts_->tally));
  return lines + describe_savings(counts_->tally, skip_waits, reasons) + reasons;
}

}  // namespace capgraph::detail
