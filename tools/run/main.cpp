// capgraph-run: starts a program with the layer preloaded and every thread deferred.

#include "common/environment.hpp"
#include "run/command.hpp"
#include "run/json.hpp"
#include "run/preload.hpp"
#include "run/supervise.hpp"

#include <sys/wait.h>

#include <cstdio>
#include <stdexcept>

namespace {

using namespace capgraph::detail;

/// A command that is run with this process as its parent, to learn something about it.
class Study {
 public:
  explicit Study(const RunOptions& options) : options_(options) {
    if (options.trace_file) trace_.emplace(*options.trace_file);
    if (options.json_file) json_.emplace(*options.json_file);
    if (trace_ && json_ && trace_->is_same_as(*json_)) {
      throw std::runtime_error("--trace and --json name the same file.");
    }
  }

  /// @returns the wait status to end with.
  [[nodiscard]] int run() {
    try {
      return options_.compare ? run_comparison() : run_once(nullptr);
    } catch (const Abandoned& abandoned) {
      return abandoned.wait_status;
    }
  }

 private:
  int run_comparison() {
    const Comparison comparison = compare(options_);
    if (std::fputs(to_text(comparison, options_.skip_waits).c_str(), stdout) < 0 ||
        std::fflush(stdout) != 0) {
      throw std::runtime_error("can't write to the standard output.");
    }
    // Those take time, so they get a run of their own.
    if (options_.report || trace_) {
      static_cast<void>(run_once(&comparison));
    } else if (json_) {
      json_->replace_with(to_json(options_, nullptr, &comparison));
    }
    const bool is_equal = comparison.has_equal_statuses() && !comparison.output.difference;
    return W_EXITCODE(is_equal ? comparison.plain_statuses.front() : 1, 0);
  }

  int run_once(const Comparison* comparison) {
    const Preload preload(options_);
    const LogFile file(trace_ ? LogFile::Detail::timeline : LogFile::Detail::sites, options_);
    const auto become_command = [&] {
      if (comparison != nullptr) quieten_for_rerun();
      preload.apply(true);
      file.put_in_environment();
      return execute(options_.command);
    };
    const int status = supervise(become_command, Streams::given_away).status;
    if (never_ran(status) && !file.log().saw_driver) return status;
    const Report report = make_report(file);
    if (options_.report) std::fputs(to_text(report).c_str(), stderr);
    if (json_) json_->replace_with(to_json(options_, &report, comparison));
    if (trace_) trace_->replace_with(to_trace(report));
    if (trace_ && file.log().event_count > file.log().events.size()) {
      std::fprintf(stderr, "capgraph: the timeline ends after the first %zu sends and calls.\n",
                   file.log().events.size());
    }
    return status;
  }

  const RunOptions& options_;
  std::optional<OutputFile> trace_;
  std::optional<OutputFile> json_;
};

/// Nothing of capgraph stays in the process, or above it, so the report comes first.
int run_untouched(const RunOptions& options) {
  if (options.compare) {
    throw std::runtime_error(
        "CAPGRAPH_DISABLE=1 is set, so --compare would have no graphs to compare.");
  }
  remove_preloaded_layer();
  if (options.report || options.trace_file || options.json_file) {
    std::fputs(
        "capgraph: nothing is deferred, preloaded or written, because CAPGRAPH_DISABLE=1 is set.\n",
        stderr);
  }
  return execute(options.command);
}

/// For the Python module, in a process of a command that is still running.
int print_report_so_far(const char* log_path) {
  const LogFile file(log_path);
  if (!file.log().wants_sites) return 0;
  const std::string text = file.log().saw_driver
                               ? to_text(make_report(file))
                               : "capgraph: the layer has seen no call of the CUDA driver yet.\n";
  return std::fputs(text.c_str(), stdout) < 0 ? own_failure : 0;
}

int run(const RunOptions& options) {
  if (options.answer) return std::fputs(options.answer->c_str(), stdout) < 0 ? own_failure : 0;
  if (environment::disable()) return run_untouched(options);
  if (options.report || options.compare || options.trace_file || options.json_file) {
    const int status = Study(options).run();
    end_like(status);
  }
  Preload(options).apply(true);
  return execute(options.command);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 3 && std::string_view(argv[1]) == "--internal-report-so-far") {
      return print_report_so_far(argv[2]);
    }
    return run(parse_options(argc > 0 ? argv + 1 : argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "capgraph-run: %s\n", error.what());
    return own_failure;
  }
}
