// capgraph-run.

#include "layer/stand_in/system_program.hpp"
#include "layer/support/layer_rig.hpp"

#include <sys/wait.h>

#include <array>
#include <csignal>

using test::ChildRun;

namespace {

ChildRun run(const std::string& arguments, const std::string& before = "") {
  return test::run_command(before + " " RUN_PATH " " + arguments);
}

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
  CHECK_CONTAINS(output, " to a graph\ncapgraph: the program waited for ");
  CHECK_CONTAINS(output, "\ncapgraph: sending took ");
}

TEST_CASE("capgraph-run --skip-waits skips them, and its report says how many or why none") {
  test::skip_without_sender();
  const auto report_of = [](const std::string& options, const std::string& mode) {
    const std::string output = run("--report " + options + " " + program + " " + mode).output;
    CHECK(output.find("wrong") == std::string::npos);
    return output;
  };
  CHECK_CONTAINS(report_of("--skip-waits", "waits"), "capgraph: 99 waits were skipped\n");
  CHECK(report_of("", "waits").find("skipped") == std::string::npos);
  CHECK(report_of("--skip-waits " RUN_PATH, "waits").find("capgraph: 0 waits") !=
        std::string::npos);
  CHECK_CONTAINS(report_of("--skip-waits", "plain"), "0 waits were skipped\ncapgraph: waits are ");
  CHECK_CONTAINS(report_of("--skip-waits", "pinned"), "pinned, registered or managed memory");
  CHECK(run("--skip-waits " RUN_PATH " env CAPGRAPH_DISABLE=1 " RUN_PATH " printenv LD_PRELOAD")
            .output.find("capgraph") == std::string::npos);
}

TEST_CASE("capgraph-run holds nothing until it has seen a loop, unless it may not decide by time") {
  CHECK(run(test::path_of("fixed_address"), "ASAN_OPTIONS=detect_leaks=0 CAPGRAPH_SELF_TIMING=1")
            .output == "5, then 5\n");
  CHECK(run(test::path_of("fixed_address"), "ASAN_OPTIONS=detect_leaks=0 CAPGRAPH_SELF_TIMING=0")
            .output == "1, then 5\n");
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

SYSTEM_PROGRAM_TEST("with CAPGRAPH_DISABLE, capgraph-run leaves the command as it would be alone") {
  const test::TemporaryFolder folder;
  const std::string tree = "'" + folder.path() + "/a tree'";
  test::run_command("mkdir " + tree + " && cp " RUN_PATH " " LAYER_PATH " " + tree);
  const std::array<std::string, 3> outers = {"", RUN_PATH " " RUN_PATH, tree + "/capgraph-run"};
  const std::string& outer = outers.at(GENERATE(0U, 1U, 2U));
  const std::string own = GENERATE("", "LD_PRELOAD='libm.so.6 libdl.so.2' LD_LIBRARY_PATH=/a::/b ");
  const std::string show = R"( sh -c 'grep -c capgraph_layer /proc/$$/maps
      echo "${LD_PRELOAD-unset}|${LD_LIBRARY_PATH-unset}|$CAPGRAPH_DEFER_ALL"; exit 5')";
  const ChildRun disabled = run(show, own + outer + " env CAPGRAPH_DISABLE=1");
  CHECK(WEXITSTATUS(disabled.status) == 5);
  CHECK(disabled.output == test::run_command(own + show).output);
}

SYSTEM_PROGRAM_TEST("CAPGRAPH_DISABLE keeps a layer that the user has preloaded") {
  CHECK(run("printenv LD_PRELOAD", "CAPGRAPH_DISABLE=1 LD_PRELOAD=" LAYER_PATH).output == LAYER_PATH
        "\n");
}

TEST_CASE("with CAPGRAPH_DISABLE, capgraph-run keeps its statuses, needs no layer, and says why") {
  const test::TemporaryFolder folder;
  test::run_command("cp " RUN_PATH " " + folder.path());
  const std::string option = GENERATE("", "--report ");
  const auto disabled = [&](const std::string& command) {
    return test::run_command("CAPGRAPH_DISABLE=1 " + folder.path() + "/capgraph-run " + option +
                             command);
  };
  CHECK(WEXITSTATUS(disabled("").status) == 125);
  CHECK(WEXITSTATUS(disabled("/dev/null").status) == 126);
  CHECK(WEXITSTATUS(disabled("no-such-command").status) == 127);
  const ChildRun result = disabled("true");
  CHECK(result.status == 0);
  CHECK(result.output.empty() == option.empty());
  if (!option.empty()) CHECK_CONTAINS(result.output, "because CAPGRAPH_DISABLE=1 is set");
}

#ifdef HAS_SANITIZED_PROGRAMS
SYSTEM_PROGRAM_TEST(
    "a program with AddressSanitizer starts, and keeps the options that it is given") {
  for (const auto& [command, status] :
       {std::pair{"env ASAN_OPTIONS=exitcode=31 " + test::path_of("sanitized"), 31},
        {test::path_of("sanitized_with_defaults"), 32}}) {
    const ChildRun result = run(command);
    CHECK_CONTAINS(result.output, "heap-buffer-overflow");
    CHECK(WEXITSTATUS(result.status) == status);
  }
}
#endif
