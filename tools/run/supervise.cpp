#include "run/supervise.hpp"

#include "run/command.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <utility>

namespace capgraph::detail {
namespace {

bool asks_to_stop(int number) {
  return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/// Whether the child has had this signal too, or has sent it.
bool child_knows(const siginfo_t& info, pid_t child) {
  if (info.si_code <= 0) return info.si_pid == child;
  // The kernel sent it. A terminal signals the whole process group, but tells only the session's
  // leader that it has hung up.
  const int number = info.si_signo;
  if (number == SIGHUP || number == SIGCONT) return getsid(0) != getpid();
  return number == SIGINT || number == SIGQUIT || number == SIGWINCH || asks_to_stop(number);
}

/// Has a blocked signal take its default action on this process.
void succumb_to(int number) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, number);
  std::signal(number, SIG_DFL);
  raise(number);
  sigprocmask(SIG_UNBLOCK, &signals, nullptr);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

bool is_pending(int number) {
  sigset_t pending;
  return sigpending(&pending) == 0 && sigismember(&pending, number) == 1;
}

constexpr std::array<int, 4> requests_to_end = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

/// One that is ignored, as under nohup, asks for nothing.
bool asks_to_end(int number) {
  struct sigaction action{};
  return std::count(requests_to_end.begin(), requests_to_end.end(), number) > 0 &&
         sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN;
}

Ending pass_signals_on(const sigset_t& signals, pid_t child) {
  int asked_to_end = 0;
  // This process stops once the child has, which may handle the request or ignore it. It doesn't
  // follow a stop that was sent to the child alone, since nobody would continue it.
  bool asked_to_stop = false;
  int stopped_by = 0;
  for (;;) {
    int status = 0;
    while (const pid_t changed = waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED)) {
      if (changed < 0 || WIFEXITED(status) || WIFSIGNALED(status)) {
        for (const int number : requests_to_end) {
          if (is_pending(number) && asks_to_end(number)) asked_to_end = number;
        }
        return {status, asked_to_end};
      }
      stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
    if (asked_to_stop && stopped_by != 0 && !is_pending(SIGCONT)) {
      succumb_to(std::exchange(stopped_by, 0));
    }
    siginfo_t info{};
    const int number = sigwaitinfo(&signals, &info);
    if (number <= 0 || number == SIGCHLD) continue;
    if (number == SIGCONT || asks_to_stop(number)) asked_to_stop = number != SIGCONT;
    if (asks_to_end(number)) asked_to_end = number;
    if (!child_knows(info, child)) kill(child, number);
  }
}

}  // namespace

Ending supervise(const std::function<int()>& child, Streams streams) {
  sigset_t signals;
  sigfillset(&signals);
  // Each child gets what this process began with.
  static const sigset_t mask = [&] {
    sigset_t old;
    sigprocmask(SIG_BLOCK, &signals, &old);
    return old;
  }();
  // If it is ignored, there is no status to wait for.
  static const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "can't start the command");
  if (pid == 0) {
    // The one signal that can't be passed on.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(EXIT_FAILURE);
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    _exit(child());
  }

  if (streams == Streams::given_away) {
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
  }
  return pass_signals_on(signals, pid);
}

void end_like(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    succumb_to(WTERMSIG(status));
  }
  std::exit(shell_status(status));
}

}  // namespace capgraph::detail
