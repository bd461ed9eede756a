// Under capgraph-run --report, a command meets terminals and job control as it would alone. Each
// test also runs it alone, to show that this is what the system does.

#include "layer/stand_in/system_program.hpp"
#include "support/rig.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace {

/// A shell script that runs until it is ended, or for ten seconds.
class Job {
 public:
  /// @param start runs in the new process, before the command.
  Job(bool reports, const std::string& traps, const std::function<void()>& start) {
    const std::string script = "cd " + folder_.path() + "; " + traps +
                               "\necho $$ >pid; i=0; while [ $((i += 1)) -lt 500 ]; do "
                               "sleep 0.02 & wait $!; done";
    pid_ = fork();
    REQUIRE(pid_ >= 0);
    if (pid_ == 0) {
      for (const int number : {SIGHUP, SIGINT, SIGTSTP, SIGTTIN, SIGTTOU}) signal(number, SIG_DFL);
      dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
      start();
      if (reports) execl(RUN_PATH, RUN_PATH, "--report", "sh", "-c", script.c_str(), nullptr);
      if (!reports) execlp("sh", "sh", "-c", script.c_str(), nullptr);
      _exit(EXIT_FAILURE);
    }
    REQUIRE(test::eventually([&] { return !file("pid").empty(); }));
    command_ = std::stoi(file("pid"));
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    if (waitpid(pid_, nullptr, WNOHANG) != 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] pid_t command() const { return command_; }
  [[nodiscard]] std::string file(const std::string& name) const { return folder_.files()[name]; }

  /// Its next wait status, be it a stop or the end.
  [[nodiscard]] int wait() const {
    int status = 0;
    REQUIRE(test::eventually([&] { return waitpid(pid_, &status, WNOHANG | WUNTRACED) == pid_; }));
    return status;
  }

  [[nodiscard]] bool command_is_stopped() const {
    std::string field;
    std::ifstream("/proc/" + std::to_string(command_) + "/stat") >> field >> field >> field;
    return field == "T";
  }

 private:
  test::TemporaryFolder folder_;
  pid_t pid_ = 0;
  pid_t command_ = 0;
};

class Terminal {
 public:
  Terminal() { REQUIRE((grantpt(master_) == 0 && unlockpt(master_) == 0)); }
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { hang_up(); }

  /// Makes this process the leader of a new session on it.
  void log_in() const {
    setsid();
    dup2(open(ptsname(master_), O_RDWR), STDIN_FILENO);
  }
  void type(char key) const { REQUIRE(write(master_, &key, 1) == 1); }
  void hang_up() {
    if (master_ >= 0) close(std::exchange(master_, -1));
  }

 private:
  int master_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
};

void own_group() { setpgid(0, 0); }

constexpr const char* ends_on_term = "trap 'exit 9' TERM";

void check_ends(const Job& job) {
  kill(job.pid(), SIGTERM);
  const int status = job.wait();
  CHECK((WIFEXITED(status) && WEXITSTATUS(status) == 9));
}

}  // namespace

SYSTEM_PROGRAM_TEST("a hangup reaches a command that was started as a session's leader") {
  Terminal terminal;
  const Job job(GENERATE(false, true), "", [&] { terminal.log_in(); });
  terminal.hang_up();
  const int status = job.wait();
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGHUP));
}

SYSTEM_PROGRAM_TEST("Ctrl-C reaches the command once") {
  const Terminal terminal;
  const Job job(GENERATE(false, true), std::string("trap 'echo >>caught' INT; ") + ends_on_term,
                [&] { terminal.log_in(); });
  // A parent that is stopped would pass the signal on too late for the two to merge.
  if (job.pid() != job.command()) {
    kill(job.pid(), SIGSTOP);
    REQUIRE(WIFSTOPPED(job.wait()));
  }
  terminal.type('\x03');
  REQUIRE(test::eventually([&] { return !job.file("caught").empty(); }));
  kill(job.pid(), SIGCONT);
  check_ends(job);
  CHECK(job.file("caught") == "\n");
}

SYSTEM_PROGRAM_TEST("an alarm that was set before the start reaches the command") {
  const Job job(GENERATE(false, true), "", [] { alarm(1); });
  const int status = job.wait();
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM));
}

SYSTEM_PROGRAM_TEST("a request to stop stops the command and the job, until they are continued") {
  const bool reports = GENERATE(false, true);
  const int number = GENERATE(SIGTSTP, SIGTTIN, SIGTTOU);
  const bool whole_group = GENERATE(false, true);
  CAPTURE(reports, number, whole_group);
  const Job job(reports, ends_on_term, own_group);
  const pid_t target = whole_group ? -job.pid() : job.pid();
  for (int round = 0; round < 2; ++round) {
    kill(target, number);
    const int status = job.wait();
    CHECK((WIFSTOPPED(status) && WSTOPSIG(status) == number));
    CHECK(test::eventually([&] { return job.command_is_stopped(); }));
    kill(target, SIGCONT);
    REQUIRE(test::eventually([&] { return !job.command_is_stopped(); }));
  }
  check_ends(job);
}

SYSTEM_PROGRAM_TEST("a command that handles a request to stop goes on, and so does the job") {
  const Job job(GENERATE(false, true), std::string("trap 'echo >caught' TSTP; ") + ends_on_term,
                own_group);
  kill(job.pid(), SIGTSTP);
  CHECK(test::eventually([&] { return !job.file("caught").empty(); }));
  check_ends(job);
}

SYSTEM_PROGRAM_TEST("a command that is stopped and continued by itself doesn't stop capgraph-run") {
  const Job job(true, ends_on_term, own_group);
  kill(job.command(), SIGSTOP);
  REQUIRE(test::eventually([&] { return job.command_is_stopped(); }));
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  kill(job.command(), SIGCONT);
  check_ends(job);
}
