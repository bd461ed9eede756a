#pragma once

#include "layer/process/run_log.hpp"
#include "run/options.hpp"

#include <string>
#include <vector>

namespace capgraph::detail {

/// A temporary file with a `RunLog`, which the command's processes add to.
class LogFile {
 public:
  enum class Detail : unsigned char { span, sites, timeline };

  /// Makes an empty one.
  /// @throws std::system_error if it can't be made.
  LogFile(Detail detail, const RunOptions& options);
  /// Reads another capgraph-run's, and leaves it in place.
  /// @throws std::runtime_error if it is gone, or isn't a log of this release.
  explicit LogFile(const char* path);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  /// For the process that is about to become the command.
  void put_in_environment() const;

  [[nodiscard]] const RunLog& log() const noexcept { return *log_; }

  /// Those that have a part of their own, in the order of their ranks, and then of starting.
  [[nodiscard]] std::vector<const ProcessLog*> processes() const;

  /// Theirs, and those of the rest.
  [[nodiscard]] std::vector<const ProcessCounts*> all_counts() const;

  /// Nanoseconds from any process's first launch to any one's last wait. Zero if it lacks either.
  [[nodiscard]] std::uint64_t span() const;

 private:
  std::string path_;  ///< Empty if the file is another's.
  RunLog* log_ = nullptr;
};

[[nodiscard]] std::uint64_t span_of(const ProcessCounts& counts);
[[nodiscard]] std::vector<std::string> reasons_of(const ProcessCounts& counts);

/// "solver (process 4711, rank 3)"
[[nodiscard]] std::string title_of(const ProcessLog& process);

}  // namespace capgraph::detail
