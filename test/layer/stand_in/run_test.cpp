// capgraph-run.

#include "layer/support/layer_rig.hpp"

#include <sys/wait.h>

#include <csignal>

using test::ChildRun;

namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#else
constexpr bool sanitized = false;
#endif

ChildRun run(const std::string& arguments, const std::string& before = "") {
  return test::run_command(before + " " RUN_PATH " " + arguments);
}

/// A layer that is built with a sanitizer loads only into programs that are too.
#define SYSTEM_PROGRAM_TEST(name) TEST_CASE(name, sanitized ? "[.]" : "")

const std::string program = test::path_of("unlinked");

}  // namespace

TEST_CASE("capgraph-run explains itself, and its mistakes") {
  CHECK_CONTAINS(run("--help").output, "usage: capgraph-run");
  CHECK_CONTAINS(run("--version").output, "capgraph-run " + std::to_string(CAPGRAPH_VERSION_MAJOR));
  for (const auto& [arguments, status, words] :
       {std::tuple{"", 125, "no command"},
        {"--report --", 125, "no command"},
        {"--fast true", 125, "unknown option --fast"},
        {"no-such-command", 127, "can't run no-such-command"},
        {"--report no-such-command", 127, "can't run"},
        {"/dev/null", 126, "can't run /dev/null"}}) {
    const ChildRun result = run(arguments);
    CHECK(WEXITSTATUS(result.status) == status);
    CHECK_CONTAINS(result.output, words);
    CHECK(result.output.find('\n') == result.output.size() - 1);
  }
}

TEST_CASE("capgraph-run defers a program that has no region, and reports only when asked") {
  CHECK(run(program + " plain").output == "0 calls deferred\n");
  const std::string output = run("--report " + program + " plain").output;
  CHECK(output.find("wrong") == std::string::npos);
  CHECK_CONTAINS(output, "capgraph: 100 launches, 9");
  CHECK_CONTAINS(output, " to a graph\ncapgraph: segments cut by cudaMemcpy (10)");
  CHECK_CONTAINS(output, "\ncapgraph: sending took ");
}

TEST_CASE("the report says why the layer deferred nothing") {
  CHECK_CONTAINS(run("--report " + program + " plain", "CAPGRAPH_DEFER=0").output,
                 "CAPGRAPH_DEFER=0");
  CHECK_CONTAINS(run(program + " plain", "CUDA_LAUNCH_BLOCKING=1").output,
                 "CUDA_LAUNCH_BLOCKING is set");
  CHECK_CONTAINS(run(program + " plain", "CAPGRAPH_HOLD_US=soon").output, "is not understood");
}

TEST_CASE("the environment can set the memory limit of a program that can't be edited") {
  const auto report_with = [](const std::string& limit) {
    return run("--report " + program + " plain", "CAPGRAPH_MEMORY_LIMIT_MB=" + limit).output;
  };
  CHECK_CONTAINS(report_with("0"), "none of them sent in a graph");
  CHECK_CONTAINS(report_with("8"), "of them sent in graphs");
  CHECK_CONTAINS(report_with("1G"), "Use a whole number of megabytes");
}

TEST_CASE("launches that any thread holds at exit reach the driver") {
  const ChildRun result =
      run(program + " exit", "TSAN_OPTIONS=report_thread_leaks=0 ASAN_OPTIONS=detect_leaks=0");
  CHECK(WEXITSTATUS(result.status) == 7);
  CHECK(result.output == "8 launches arrived\n");
}

TEST_CASE("a program that crashes still gets its report, and its signal") {
  const ChildRun result = run("--report " + program + " abort", "ulimit -c 0; exec");
  CHECK((WIFSIGNALED(result.status) && WTERMSIG(result.status) == SIGABRT));
  CHECK_CONTAINS(result.output, "100 launches");
}

SYSTEM_PROGRAM_TEST("capgraph-run keeps arguments, streams, the exit status and LD_PRELOAD") {
  const std::string option = GENERATE("", "--report ");
  const ChildRun result = run(
      option + R"(-- sh -c 'read l; echo "$l|$1|$2|${LD_PRELOAD##*:}"; exit 5' sh 'a b' --help)",
      "echo in | LD_PRELOAD=libm.so.6");
  CHECK(WEXITSTATUS(result.status) == 5);
  CHECK(result.output.substr(0, result.output.find('\n')) == "in|a b|--help|libm.so.6");
  CHECK((result.output.find("saw no call of the CUDA driver") != std::string::npos) ==
        !option.empty());
}

SYSTEM_PROGRAM_TEST("a signal that is sent to capgraph-run reaches the program") {
  const test::TemporaryFolder folder;
  const std::string ready = folder.path() + "/ready";
  const std::string command = "sh -c 'trap \"echo caught; exit 9\" TERM; touch " + ready +
                              "; for i in $(seq 500); do sleep 0.02; done' & ";
  const ChildRun result =
      run(GENERATE("", "--report ") + command + "for i in $(seq 500); do [ -e " + ready +
          " ] || sleep 0.02; done; kill $!; wait $!");
  CHECK(WEXITSTATUS(result.status) == 9);
  CHECK_CONTAINS(result.output, "caught");
}

SYSTEM_PROGRAM_TEST("the report covers child processes, and leaves no file behind") {
  const test::TemporaryFolder folder;
  const std::string twice = "--report sh -c '" + program + " plain; " + program + " plain'";
  CHECK_CONTAINS(run(twice, "TMPDIR=" + folder.path()).output, "200 launches");
  CHECK(folder.files().empty());
}

TEST_CASE("capgraph-run works from a moved tree, and says when the layer is missing from it") {
  const test::TemporaryFolder folder;
  const std::string tree = "'" + folder.path() + "/a tree'";
  const std::string command = tree + "/capgraph-run --report " + program + " plain";
  CHECK_CONTAINS(
      test::run_command("mkdir " + tree + " && cp " RUN_PATH " " + tree + " && " + command).output,
      "the layer isn't at");
  CHECK_CONTAINS(test::run_command("cp " LAYER_PATH " " + tree + " && " + command).output,
                 "100 launches");
}
