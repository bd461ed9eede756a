#include "run/command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace capgraph::detail {

int execute(char** command) {
  execvp(command[0], command);
  const int error = errno;
  std::fprintf(stderr, "capgraph-run: can't run %s: %s.\n", command[0], std::strerror(error));
  return error == ENOENT ? not_found : not_executable;
}

bool never_ran(int wait_status) noexcept {
  return shell_status(wait_status) == not_found || shell_status(wait_status) == not_executable;
}

int shell_status(int wait_status) noexcept {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

}  // namespace capgraph::detail
