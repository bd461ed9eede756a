#include "run/options.hpp"

#include <capgraph/version.hpp>

#include <charconv>
#include <stdexcept>

namespace capgraph::detail {
namespace {

constexpr const char* help = R"(usage: capgraph-run [OPTION...] [--] COMMAND [ARGUMENT...]

Runs a dynamically linked program, and those that it starts, with their CUDA kernel launches
gathered into graphs. A launch-bound program gets the same results sooner, unless its kernels
rely on the register %gridid, which repeats. With CAPGRAPH_DISABLE=1, nothing is preloaded.

  --compare     run the command several times, without and with graphs in turn, and say whether
                it got faster, and whether its output and exit status were equal. Each run has
                the command's side effects, and reads standard input only if that is a file
  --runs N      how many timed runs --compare makes in each way: 2 or more, and 5 by default
  --report      at the end, print to stderr how long the program waited, and which of its lines
                cost most. Compile the program with -g to get the lines
  --trace FILE  write a timeline of the first 100,000 sends and calls, which Perfetto opens
  --json FILE   write the report, or the comparison, as JSON
  --skip-waits  postpone each wait for the GPU until the program could tell. Values stay the
                same, but a kernel's error is then reported by a later call
  --only-marked defer only the code that the program marks, with capgraph.defer() in Python, or
                with CAPTURED or Deferred in C++
  --help        print this
  --version     print capgraph's version

The exit status is the command's; or 125 if capgraph-run fails, 126 if the command can't be
run, and 127 if it isn't found. With --compare it is 1 if the runs' results differed.
)";

[[noreturn]] void refuse(const std::string& mistake) {
  throw std::runtime_error(mistake + ". See capgraph-run --help.");
}

unsigned parse_runs(const std::string& word) {
  unsigned runs = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, runs);
  if (error != std::errc() || end != last || runs < 2) {
    refuse("--runs needs a whole number from 2 up, since a spread takes two, and not '" + word +
           "'");
  }
  return runs;
}

}  // namespace

RunOptions parse_options(char** words) {
  RunOptions options;
  bool has_runs = false;
  while (*words != nullptr && **words == '-') {
    const std::string word = *words++;
    const std::string option = word.substr(0, word.find('='));
    const auto value = [&]() -> std::string {
      if (option != word) return word.substr(option.size() + 1);
      if (*words == nullptr || std::string(*words).rfind("--", 0) == 0) {
        refuse(option + " needs a value");
      }
      return *words++;
    };
    if (word == "--") break;
    if (word == "--help" || word == "-h") {
      options.answer = help;
    } else if (word == "--version") {
      options.answer = "capgraph-run " + std::to_string(CAPGRAPH_VERSION_MAJOR) + "." +
                       std::to_string(CAPGRAPH_VERSION_MINOR) + "." +
                       std::to_string(CAPGRAPH_VERSION_PATCH) + "\n";
    } else if (word == "--report") {
      options.report = true;
    } else if (word == "--skip-waits") {
      options.skip_waits = true;
    } else if (word == "--only-marked") {
      options.only_marked = true;
    } else if (word == "--compare") {
      options.compare = true;
    } else if (option == "--runs") {
      options.runs = parse_runs(value());
      has_runs = true;
    } else if (option == "--trace") {
      options.trace_file = value();
    } else if (option == "--json") {
      options.json_file = value();
    } else {
      refuse("unknown option " + word);
    }
    if (options.answer) return options;
  }
  if (has_runs && !options.compare) refuse("--runs needs --compare");
  if (*words == nullptr) refuse("no command was given");
  options.command = words;
  return options;
}

}  // namespace capgraph::detail
