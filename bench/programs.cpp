#include "programs.hpp"

#include "workload.hpp"

#include <cstdio>
#include <filesystem>
#include <sstream>

namespace bench {

std::map<std::string, Loop> run_program(const std::string& command, Start start,
                                        const std::string& options) {
  const std::string folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::string line_of_shell = start != Start::alone ? "'" + folder + "/../bin/capgraph-run' " : "";
  if (start == Start::skipping_waits) line_of_shell += "--skip-waits ";
  line_of_shell += options + " '" + folder + "'/" + command;
  std::FILE* const pipe = popen(line_of_shell.c_str(), "r");  // NOLINT(bugprone-command-processor)
  example::expect(pipe != nullptr, "to start " + command);
  std::map<std::string, Loop> loops;
  std::array<char, 256> line{};
  while (std::fgets(line.data(), line.size(), pipe) != nullptr) {
    std::istringstream words(line.data());
    std::string name;
    words >> name;
    words >> loops[name].microseconds >> loops[name].result >> loops[name].passes;
  }
  example::expect(pclose(pipe) == 0, "success from " + command);
  return loops;
}

}  // namespace bench
