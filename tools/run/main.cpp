// capgraph-run: starts a program with the layer preloaded and every thread deferred.

#include "common/environment.hpp"
#include "run/report.hpp"
#include "run/supervise.hpp"

#include <capgraph/version.hpp>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <stdexcept>

namespace {

namespace fs = std::filesystem;
using namespace capgraph::detail;

// As env and timeout have them.
constexpr int own_failure = 125;
constexpr int not_executable = 126;
constexpr int not_found = 127;

constexpr const char* help =
    "usage: capgraph-run [--report] [--] COMMAND [ARGUMENT...]\n\n"
    "Runs a dynamically linked program, and those that it starts, with their CUDA kernel launches\n"
    "gathered into graphs. The results are the same, and a launch-bound program gets them "
    "sooner.\n\n"
    "  --report   at the end, print to stderr how many launches went in graphs, and what cut them\n"
    "  --help     print this\n"
    "  --version  print capgraph's version\n\n"
    "The exit status is the command's; or 125 if capgraph-run fails, 126 if the command can't be\n"
    "run, and 127 if it isn't found.\n";

/// Puts `item` in front of a list in the environment.
void prepend(const char* name, const std::string& item) {
  const char* const old = std::getenv(name);
  setenv(name, (old != nullptr && *old != '\0' ? item + ":" + old : item).c_str(), 1);
}

fs::path find_layer() {
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed =
      (own_folder / CAPGRAPH_LAYER_FOLDER / CAPGRAPH_LAYER_FILE).lexically_normal();
  for (const fs::path& path : {installed, own_folder / CAPGRAPH_LAYER_FILE}) {
    if (fs::exists(path)) return path;
  }
  throw std::runtime_error("the layer isn't at " + installed.string() +
                           ". Move capgraph-run only together with the rest of its installation.");
}

void preload_layer() {
  const fs::path layer = find_layer();
  if (layer.string().find_first_of(":;") != std::string::npos) {
    throw std::runtime_error("the dynamic loader can't preload " + layer.string() +
                             ", whose path has a colon or a semicolon. Move it.");
  }
  // LD_PRELOAD splits at spaces, and the search path doesn't.
  const bool has_space = layer.string().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", layer.parent_path());
  prepend("LD_PRELOAD", has_space ? layer.filename() : layer);
  // AddressSanitizer refuses to start behind any library, though this one leaves malloc alone.
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  setenv(environment::defer_all_variable, "1", 1);
}

/// Returns only if it fails, with the exit status.
int execute(char** command) {
  execvp(command[0], command);
  const int error = errno;
  std::fprintf(stderr, "capgraph-run: can't run %s: %s.\n", command[0], std::strerror(error));
  return error == ENOENT ? not_found : not_executable;
}

int run_with_report(char** command) {
  int status = 0;
  {
    const CountsFile counts;
    setenv(environment::run_counts_variable, counts.path().c_str(), 1);
    status = supervise([&] { return execute(command); });
    const bool never_ran = WIFEXITED(status) && (WEXITSTATUS(status) == not_found ||
                                                 WEXITSTATUS(status) == not_executable);
    if (!never_ran || counts.saw_driver()) std::fputs(counts.report().c_str(), stderr);
  }
  end_like(status);
}

int run(char** words) {
  bool report = false;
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
    if (option != "--report") {
      throw std::runtime_error("unknown option " + option + ". See capgraph-run --help.");
    }
    report = true;
  }
  if (*words == nullptr) throw std::runtime_error("no command was given. See capgraph-run --help.");
  preload_layer();
  return report ? run_with_report(words) : execute(words);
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
