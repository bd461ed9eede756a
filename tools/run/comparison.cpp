#include "run/comparison.hpp"

#include "run/command.hpp"
#include "run/preload.hpp"
#include "run/report.hpp"
#include "run/supervise.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace capgraph::detail {
namespace {

void replace(int stream, int file) { dup2(file, stream); }
int nothing() { return open("/dev/null", O_RDWR | O_CLOEXEC); }

mode_t type_of_input() {
  struct stat status{};
  return fstat(STDIN_FILENO, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/// The first call must come before any run.
off_t start_of_input() {
  static const off_t start = type_of_input() == S_IFREG ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
  return start;
}

void rewind_input() {
  if (start_of_input() < 0 || lseek(STDIN_FILENO, start_of_input(), SEEK_SET) < 0) {
    replace(STDIN_FILENO, nothing());
  }
}

template <class... Values>
std::string formatted(const char* format, Values... values) {
  std::array<char, 256> text{};
  std::snprintf(text.data(), text.size(), format, values...);
  return text.data();
}

std::string in_words(double seconds) {
  return seconds < 1 ? formatted("%.1f ms", seconds * 1e3) : formatted("%.2f s", seconds);
}

/// A run without graphs has the layer too, only to see its first launch and last wait.
enum class Way : unsigned char { untouched, plain, with_graphs };

class Runs {
 public:
  explicit Runs(const RunOptions& options) : options_(options), preload_(options) {
    result_.span.emplace();
    static_cast<void>(start_of_input());
  }

  /// @returns its seconds.
  double run(Way way, bool shows_errors) {
    const LogFile log(LogFile::Detail::span, options_);
    const RunOutput& output = (way == Way::with_graphs ? with_graphs_ : plain_).emplace_back();
    const Record::Duration start = read_clock();
    const Ending ending = supervise([&] {
      rewind_input();
      replace(STDOUT_FILENO, output.descriptor());
      if (!shows_errors) replace(STDERR_FILENO, nothing());
      if (way == Way::untouched) remove_preloaded_layer();
      if (way != Way::untouched) preload_.apply(way == Way::with_graphs);
      if (way != Way::untouched) log.put_in_environment();
      if (way != Way::with_graphs) setenv("CAPGRAPH_DISABLE", "1", 1);
      return execute(options_.command);
    });
    const std::chrono::duration<double> whole = read_clock() - start;
    if (ending.asked_to_end != 0) throw Abandoned{ending.asked_to_end};
    if (way == Way::untouched && never_ran(ending.status)) throw Abandoned{ending.status};
    (way == Way::with_graphs ? result_.statuses_with_graphs : result_.plain_statuses)
        .push_back(shell_status(ending.status));
    if (way != Way::untouched) add_times(way, whole.count(), log);
    if (way == Way::with_graphs) add_remarks(log);
    return whole.count();
  }

  [[nodiscard]] Comparison finish() {
    result_.output = compare_outputs(plain_, with_graphs_);
    return result_;
  }

 private:
  void add_times(Way way, double whole, const LogFile& log) {
    const auto list = way == Way::plain ? &PairedTimes::plain : &PairedTimes::with_graphs;
    (result_.whole.*list).push_back(whole);
    if (log.span() == 0) result_.span.reset();
    if (result_.span) ((*result_.span).*list).push_back(static_cast<double>(log.span()) / 1e9);
  }

  void add_remarks(const LogFile& log) {
    const auto add = [&remarks = result_.remarks](const std::string& remark) {
      if (std::find(remarks.begin(), remarks.end(), remark) == remarks.end()) {
        remarks.push_back(remark);
      }
    };
    if (!log.log().saw_driver) return add(why_no_driver_call());
    if (options_.only_marked) add(only_marked_note);
    for (const ProcessCounts* const counts : log.all_counts()) {
      for (const std::string& reason : reasons_of(*counts)) add(reason);
    }
  }

  const RunOptions& options_;
  const Preload preload_;
  std::vector<RunOutput> plain_;
  std::vector<RunOutput> with_graphs_;
  Comparison result_;
};

std::string row(const char* title, const PairedTimes& times) {
  const Ratio ratio = ratio_of(times);
  return formatted("%-26s %10s %12s   %.2f +- %.2f (%.2f to %.2f)\n", title,
                   in_words(mean_of(times.plain)).c_str(),
                   in_words(mean_of(times.with_graphs)).c_str(), ratio.value, ratio.deviation,
                   ratio.least, ratio.most);
}

std::string list_of(std::vector<int> statuses) {
  std::sort(statuses.begin(), statuses.end());
  statuses.erase(std::unique(statuses.begin(), statuses.end()), statuses.end());
  std::string list;
  for (const int status : statuses) list += (list.empty() ? "" : " or ") + std::to_string(status);
  return list;
}

std::string describe_statuses(const Comparison& comparison) {
  const std::string plain = list_of(comparison.plain_statuses);
  if (!comparison.has_equal_statuses()) {
    return "DIFFERENT: " + plain + " without graphs, and " +
           list_of(comparison.statuses_with_graphs) + " with them";
  }
  return "equal (" + plain +
         (plain == "0" ? ")" : "), but the command failed, so the times may mean little");
}

std::string describe(const OutputComparison& output) {
  if (const auto& difference = output.difference) {
    return "DIFFERENT, first in line " + std::to_string(difference->line) +
           "\n  without graphs: " + difference->plain.value_or("(no such line)") +
           "\n  with graphs:    " + difference->with_graphs.value_or("(no such line)");
  }
  if (output.varying_lines == 0) return output.compared_lines > 0 ? "equal" : "equal, and empty";
  if (output.compared_lines == 0) return "not compared, since every line varies between plain runs";
  return "equal, leaving aside " + std::to_string(output.varying_lines) + " of " +
         std::to_string(output.varying_lines + output.compared_lines) +
         " lines that vary between plain runs";
}

}  // namespace

Verdict Comparison::verdict() const {
  const Verdict of_whole = ratio_of(whole).verdict;
  return of_whole == Verdict::no_difference && span ? ratio_of(*span).verdict : of_whole;
}

bool Comparison::has_equal_statuses() const {
  return std::all_of(statuses_with_graphs.begin(), statuses_with_graphs.end(), [&](int status) {
    return std::find(plain_statuses.begin(), plain_statuses.end(), status) != plain_statuses.end();
  });
}

Comparison compare(const RunOptions& options) {
  Runs runs(options);
  if (type_of_input() == S_IFIFO) {
    std::fputs("capgraph-run: a pipe can't be read again, so the command gets no input.\n", stderr);
  }
  std::fputs("capgraph-run: warming up, without graphs\n", stderr);
  runs.run(Way::untouched, true);
  for (unsigned pair = 1; pair <= options.runs; ++pair) {
    const double plain = runs.run(Way::plain, false);
    const double with_graphs = runs.run(Way::with_graphs, pair == 1);
    std::fprintf(stderr, "capgraph-run: run %u of %u: %s without graphs, %s with them\n", pair,
                 options.runs, in_words(plain).c_str(), in_words(with_graphs).c_str());
  }
  return runs.finish();
}

std::string to_text(const Comparison& comparison, bool skip_waits) {
  std::string text =
      formatted("%-26s %10s %12s   ratio, over %zu pairs of runs%s\n", "", "plain", "with graphs",
                comparison.whole.plain.size(), skip_waits ? ", with --skip-waits" : "");
  text += row("whole process", comparison.whole);
  text += comparison.span ? row("first launch to last wait", *comparison.span)
                          : "first launch to last wait: not every run had both\n";
  text += std::string("\nverdict:         ") + to_text(comparison.verdict());
  if (comparison.verdict() != ratio_of(comparison.whole).verdict) {
    text += " from the first launch to the last wait; the rest of the process hides that";
  }
  text += "\nexit status:     " + describe_statuses(comparison) +
          "\nstandard output: " + describe(comparison.output) + "\n";
  for (const std::string& remark : comparison.remarks) text += "note:            " + remark + "\n";
  return text;
}

void quieten_for_rerun() {
  rewind_input();
  replace(STDOUT_FILENO, nothing());
  replace(STDERR_FILENO, nothing());
}

}  // namespace capgraph::detail
