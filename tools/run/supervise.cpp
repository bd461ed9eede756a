#include "run/supervise.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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

/// @returns the child's wait status.
int pass_signals_on(const sigset_t& signals, pid_t child) {
  // This process stops once the child has, which may handle the request or ignore it. It doesn't
  // follow a stop that was sent to the child alone, since nobody would continue it.
  bool asked_to_stop = false;
  int stopped_by = 0;
  for (;;) {
    int status = 0;
    while (const pid_t changed = waitpid(child, &status, WNOHANG | WUNTRACED | WCONTINUED)) {
      if (changed < 0 || WIFEXITED(status) || WIFSIGNALED(status)) return status;
      stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
    if (asked_to_stop && stopped_by != 0 && !is_pending(SIGCONT)) {
      succumb_to(std::exchange(stopped_by, 0));
    }
    siginfo_t info{};
    const int number = sigwaitinfo(&signals, &info);
    if (number <= 0 || number == SIGCHLD) continue;
    if (number == SIGCONT || asks_to_stop(number)) asked_to_stop = number != SIGCONT;
    if (!child_knows(info, child)) kill(child, number);
  }
}

}  // namespace

int supervise(const std::function<int()>& child) {
  sigset_t signals;
  sigfillset(&signals);
  sigset_t mask;
  sigprocmask(SIG_BLOCK, &signals, &mask);
  // If it is ignored, there is no status to wait for.
  const sighandler_t on_child = std::signal(SIGCHLD, SIG_DFL);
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

  // So that the other end of a pipe sees it when the command closes these.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  return pass_signals_on(signals, pid);
}

void end_like(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    succumb_to(WTERMSIG(status));
  }
  std::exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace capgraph::detail
