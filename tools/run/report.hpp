#pragma once

#include "places/places.hpp"
#include "run/log_file.hpp"

namespace capgraph::detail {

struct ProcessReport {
  const ProcessLog* log;
  Places places;
  bool suggests_skipping;
};

/// What one run of the command did. It points into the run's log.
struct Report {
  const LogFile& file;
  std::vector<ProcessReport> processes;  ///< Less those that have nothing to tell.
  std::string why_empty;                 ///< A sentence, if no process called the driver.
};

[[nodiscard]] Report make_report(const LogFile& file);

[[nodiscard]] std::string to_text(const Report& report);

inline constexpr const char* only_marked_note =
    "because of --only-marked, launches outside marked blocks were neither deferred nor counted.";

/// A sentence, for a command that has never called the driver.
[[nodiscard]] std::string why_no_driver_call();

}  // namespace capgraph::detail
