#pragma once

#include "layer/process/run_counts.hpp"

#include <string>

namespace capgraph::detail {

/// A temporary file of zeroed `RunCounts`, which the command's processes add to.
class CountsFile {
 public:
  /// @throws std::system_error if it can't be made.
  CountsFile();
  CountsFile(const CountsFile&) = delete;
  CountsFile& operator=(const CountsFile&) = delete;
  ~CountsFile();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  [[nodiscard]] bool saw_driver() const noexcept { return counts_->processes > 0; }

  /// The counts so far, in lines for the user.
  [[nodiscard]] std::string report(bool skip_waits) const;

 private:
  std::string path_;
  const RunCounts* counts_ = nullptr;
};

}  // namespace capgraph::detail
