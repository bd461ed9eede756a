#include "run/log_file.hpp"

#include "common/environment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace capgraph::detail {
namespace {

/// A process that wrote to a hole in a file on a full disk would be killed.
int reserve(int file, bool for_timeline) {
  if (ftruncate(file, sizeof(RunLog)) != 0) return errno;
  const int error = posix_fallocate(file, 0, offsetof(RunLog, processes));
  return error != 0 || !for_timeline
             ? error
             : posix_fallocate(file, offsetof(RunLog, events), sizeof(RunLog::events));
}

}  // namespace

LogFile::LogFile(Detail detail, const RunOptions& options)
    : path_(std::filesystem::absolute(std::filesystem::temp_directory_path() /
                                      "capgraph-run-XXXXXX")) {
  const int file = mkostemp(path_.data(), O_CLOEXEC);
  int error = file < 0 ? errno : reserve(file, detail == Detail::timeline);
  if (error == 0) {
    void* const memory = mmap(nullptr, sizeof(RunLog), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) error = errno;
    log_ = static_cast<RunLog*>(memory);
  }
  if (file >= 0) close(file);
  if (error != 0) {
    if (file >= 0) unlink(path_.c_str());
    throw std::system_error(error, std::generic_category(),
                            "can't make " + path_ + " for the report");
  }
  log_->wants_sites = detail != Detail::span;
  log_->wants_timeline = detail == Detail::timeline;
  log_->skips_waits = options.skip_waits;
  log_->defers_only_marked = options.only_marked;
}

LogFile::LogFile(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  void* const memory = file >= 0 && lseek(file, 0, SEEK_END) == sizeof(RunLog)
                           ? mmap(nullptr, sizeof(RunLog), PROT_READ, MAP_SHARED, file, 0)
                           : MAP_FAILED;
  if (file >= 0) close(file);
  if (memory == MAP_FAILED) throw std::runtime_error(std::string("can't read the log ") + path);
  log_ = static_cast<RunLog*>(memory);
}

LogFile::~LogFile() {
  munmap(log_, sizeof(RunLog));
  if (!path_.empty()) unlink(path_.c_str());
}

void LogFile::put_in_environment() const {
  setenv(environment::run_log_variable, path_.c_str(), 1);
  setenv(environment::run_log_reader_variable,
         std::filesystem::read_symlink("/proc/self/exe").c_str(), 1);
}

std::vector<const ProcessLog*> LogFile::processes() const {
  std::vector<const ProcessLog*> all;
  for (std::size_t i = 0; i < std::min<std::size_t>(log_->process_count, log_->processes.size());
       ++i) {
    if (log_->processes[i].pid != 0) all.push_back(&log_->processes[i]);
  }
  const auto rank = [](const ProcessLog* process) {
    return std::pair(process->rank.read().size(), process->rank.read());
  };
  std::stable_sort(all.begin(), all.end(),
                   [&](const auto* a, const auto* b) { return rank(a) < rank(b); });
  return all;
}

std::vector<const ProcessCounts*> LogFile::all_counts() const {
  std::vector<const ProcessCounts*> all = {&log_->others};
  for (const ProcessLog* const process : processes()) all.push_back(&process->counts);
  return all;
}

std::uint64_t LogFile::span() const {
  std::int64_t first = INT64_MAX;
  std::int64_t last = 0;
  for (const ProcessCounts* const counts : all_counts()) {
    if (counts->first_launch != 0) first = std::min<std::int64_t>(first, counts->first_launch);
    last = std::max<std::int64_t>(last, counts->last_wait);
  }
  return last > first ? static_cast<std::uint64_t>(last - first) : 0;
}

std::uint64_t span_of(const ProcessCounts& counts) {
  return static_cast<std::uint64_t>(
      std::max<std::int64_t>(counts.last_wait - counts.first_launch, 0));
}

std::vector<std::string> reasons_of(const ProcessCounts& counts) {
  std::vector<std::string> reasons;
  for (const auto& reason : counts.reasons) {
    if (reason.hash != 0) reasons.emplace_back(reason.read());
  }
  return reasons;
}

std::string title_of(const ProcessLog& process) {
  const std::string rank(process.rank.read());
  return std::string(process.name.read()) + " (process " + std::to_string(process.pid) +
         (rank.empty() ? "" : ", rank " + rank) + ")";
}

}  // namespace capgraph::detail
