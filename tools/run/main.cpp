// capgraph-run: starts a program with the layer preloaded and every thread deferred.

#include "common/environment.hpp"
#include "run/preload.hpp"
#include "run/report.hpp"
#include "run/supervise.hpp"

#include <capgraph/version.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace {

using namespace capgraph::detail;

// As env and timeout have them.
constexpr int own_failure = 125;
constexpr int not_executable = 126;
constexpr int not_found = 127;

constexpr const char* help =
    "usage: capgraph-run [--report] [--skip-waits] [--] COMMAND [ARGUMENT...]\n\n"
    "Runs a dynamically linked program, and those that it starts, with their CUDA kernel launches\n"
    "gathered into graphs. A launch-bound program gets the same results sooner, unless its "
    "kernels\n"
    "rely on the register %gridid, which repeats. With CAPGRAPH_DISABLE=1, nothing is "
    "preloaded.\n\n"
    "  --report      at the end, print to stderr how many launches went in graphs, and what cut "
    "them\n"
    "  --skip-waits  postpone each wait for the GPU until the program could tell. Values stay the\n"
    "                same, but a kernel's error is then reported by a later call\n"
    "  --help        print this\n"
    "  --version     print capgraph's version\n\n"
    "The exit status is the command's; or 125 if capgraph-run fails, 126 if the command can't be\n"
    "run, and 127 if it isn't found.\n";

/// Returns only if it fails, with the exit status.
int execute(char** command) {
  execvp(command[0], command);
  const int error = errno;
  std::fprintf(stderr, "capgraph-run: can't run %s: %s.\n", command[0], std::strerror(error));
  return error == ENOENT ? not_found : not_executable;
}

int run_with_report(char** command, bool skip_waits) {
  int status = 0;
  {
    const CountsFile counts;
    setenv(environment::run_counts_variable, counts.path().c_str(), 1);
    status = supervise([&] { return execute(command); });
    const bool never_ran = WIFEXITED(status) && (WEXITSTATUS(status) == not_found ||
                                                 WEXITSTATUS(status) == not_executable);
    if (!never_ran || counts.saw_driver()) std::fputs(counts.report(skip_waits).c_str(), stderr);
  }
  end_like(status);
}

/// Nothing of capgraph stays in the process, or above it, so the report comes first.
int run_untouched(char** command, bool report) {
  remove_preloaded_layer();
  if (report) {
    std::fputs("capgraph: nothing is deferred or preloaded, because CAPGRAPH_DISABLE=1 is set.\n",
               stderr);
  }
  return execute(command);
}

int run(char** words) {
  bool report = false;
  bool skip_waits = false;
  for (; *words != nullptr && **words == '-'; ++words) {
    const std::string option = *words;
    if (option == "--") {
      ++words;
      break;
    }
    if (option == "--help" || option == "-h") return std::fputs(help, stdout) < 0 ? own_failure : 0;
    if (option == "--version") {
      std::printf("capgraph-run %d.%d.%d\n", CAPGRAPH_VERSION_MAJOR, CAPGRAPH_VERSION_MINOR,
                  CAPGRAPH_VERSION_PATCH);
      return 0;
    }
    if (option != "--report" && option != "--skip-waits") {
      throw std::runtime_error("unknown option " + option + ". See capgraph-run --help.");
    }
    (option == "--report" ? report : skip_waits) = true;
  }
  if (*words == nullptr) throw std::runtime_error("no command was given. See capgraph-run --help.");
  if (environment::disable()) return run_untouched(words, report);
  preload_layer(skip_waits);
  return report ? run_with_report(words, skip_waits) : execute(words);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc > 0 ? argv + 1 : argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "capgraph-run: %s\n", error.what());
    return own_failure;
  }
}
