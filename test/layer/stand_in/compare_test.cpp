// capgraph-run --compare.

#include "layer/stand_in/run_tool.hpp"
#include "layer/stand_in/system_program.hpp"
#include "run/ratio.hpp"

#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <fstream>

using capgraph::detail::ratio_of;
using capgraph::detail::Verdict;
using test::run_tool;

namespace {

/// A script in which `graphs` is 1 in the runs with graphs, and `run` counts all runs from 1.
test::JsonRun compare_script(const std::string& script, const std::string& before = "") {
  const test::TemporaryFolder folder;
  std::ofstream(folder.path() + "/script")
      << "graphs=$((1 - ${CAPGRAPH_DISABLE:-0})); echo >>$0.runs; run=$(wc -l <$0.runs)\n"
      << script;
  return {"--compare --runs 2 --json", "sh " + folder.path() + "/script", before};
}

}  // namespace

TEST_CASE("a verdict needs a difference that is larger than both the noise and 2%") {
  CHECK(ratio_of({{1, 2, 4}, {0.5, 1.1, 1.9}}).verdict == Verdict::faster);
  CHECK(ratio_of({{1, 1, 1, 1, 1}, {1.1, 1.12, 1.08, 1.1, 1.11}}).verdict == Verdict::slower);
  CHECK(ratio_of({{1, 1, 1, 1, 1}, {1.3, 0.9, 1.2, 0.95, 1.2}}).verdict == Verdict::no_difference);
  CHECK(ratio_of({{1, 1}, {0.99, 0.99}}).verdict == Verdict::no_difference);
  const auto ratio = ratio_of({{1, 1}, {0.25, 1}});
  CHECK(std::abs(ratio.value - 0.5) + std::abs(ratio.least - 0.25) + std::abs(ratio.most - 1) <
        1e-9);
  CHECK(std::abs(ratio.deviation - (0.5 * std::sqrt(2) * std::log(2))) < 1e-9);
}

TEST_CASE("--compare explains its mistakes, and that it runs the command several times") {
  CHECK_CONTAINS(run_tool("--help").output, "run the command several times");
  for (const auto& [arguments, status, words] :
       {std::tuple{"--compare", 125, "no command"},
        {"--runs 3 true", 125, "--runs needs --compare"},
        {"--compare --runs", 125, "--runs needs a value"},
        {"--compare --runs 1 true", 125, "from 2 up"},
        {"--compare --runs=3x true", 125, "not '3x'"},
        {"--compare --runs -2 true", 125, "not '-2'"},
        {"--json --compare true", 125, "--json needs a value"},
        {"--compare no-such-command", 127, "can't run no-such-command"}}) {
    const test::ChildRun run = run_tool(arguments);
    CHECK(WEXITSTATUS(run.status) == status);
    CHECK_CONTAINS(run.output, words);
  }
  CHECK_CONTAINS(run_tool("--compare true", "CAPGRAPH_DISABLE=1").output, "no graphs to compare");
}

TEST_CASE("--compare times the whole process and its span, and can add a report") {
  const test::JsonRun run("--compare --runs 3 --skip-waits --report --json",
                          test::path_of("waiting_debug") + " waits");
  CHECK(run.status == 0);
  CHECK_CONTAINS(run.output, "run 3 of 3");
  CHECK_CONTAINS(run.output, "\nfirst launch to last wait  ");
  CHECK_CONTAINS(run.output, "exit status:     equal (0)\nstandard output: equal\n");
  const nlohmann::json& comparison = run.json["comparison"];
  for (const char* const way : {"plain_seconds", "graph_seconds"}) {
    REQUIRE(comparison["span"][way].size() == 3);
    CHECK(comparison["span"][way][0] > 0);
    CHECK(comparison["span"][way][0] < comparison["whole_process"][way][0]);
  }
  test::skip_without_sender();
  CHECK(run.json["report"]["processes"][0]["skipped_waits"] > 0);
}

TEST_CASE("--compare runs a program's own regions eagerly in its plain runs") {
  const test::ChildRun run = run_tool("--compare --runs 2 " + test::path_of("unlinked"));
  CHECK_CONTAINS(run.output,
                 "without graphs: 0 calls deferred\n  with graphs:    10 calls deferred\n");
}

SYSTEM_PROGRAM_TEST("--compare alternates, after a run that has nothing of capgraph") {
  const test::TemporaryFolder folder;
  compare_script(
      "echo $graphs $(grep -c 'capgraph_layer.*' /proc/$$/maps | sed 's/[1-9].*/layer/') >>" +
      folder.path() + "/log");
  CHECK(folder.files().at("log") == "0 0\n0 layer\n1 layer\n0 layer\n1 layer\n");
}

SYSTEM_PROGRAM_TEST(
    "--compare leaves aside the lines that vary between plain runs, and no others") {
  const auto [script, line] = GENERATE(
      std::pair{"echo a; echo took $run; echo b", 0}, std::pair{"echo a; seq $run; echo b", 0},
      std::pair{"[ $run -le 2 ] && printf 'a\\nb\\n' || printf 'b\\na\\n'", 0},
      std::pair{"echo a; echo took $run; echo sum $graphs", 3},
      std::pair{"echo a; [ $run = 5 ] && echo c || echo b", 2},
      std::pair{"echo a; [ $graphs = 0 ] || echo more", 2},
      std::pair{"echo a; [ $graphs = 1 ] || echo more", 2},
      std::pair{"[ $graphs = 0 ] && printf 'a\\nb\\n' || printf 'b\\na\\n'", 1},
      std::pair{"printf 'a\\000'$graphs", 1});
  CAPTURE(script);
  const test::JsonRun run = compare_script(script);
  const nlohmann::json& output = run.json["comparison"]["output"];
  CHECK(output["equal"] == (line == 0));
  CHECK(WEXITSTATUS(run.status) == (line == 0 ? 0 : 1));
  if (line != 0) CHECK(output["first_difference"]["line"] == line);
}

SYSTEM_PROGRAM_TEST("--compare doesn't call output equal if it could compare none") {
  CHECK_CONTAINS(compare_script("echo sum $graphs took $run").output,
                 "standard output: not compared");
}

SYSTEM_PROGRAM_TEST("--compare tells of exit statuses") {
  const test::JsonRun different = compare_script("[ $graphs = 0 ] || kill -KILL $$");
  CHECK_CONTAINS(different.output, "DIFFERENT: 0 without graphs, and 137 with them");
  CHECK(WEXITSTATUS(different.status) == 1);
  const test::JsonRun failing = compare_script("exit 3");
  CHECK_CONTAINS(failing.output, "equal (3), but the command failed");
  CHECK_CONTAINS(failing.output, "saw no call of the CUDA driver");
  CHECK(WEXITSTATUS(failing.status) == 3);
}

SYSTEM_PROGRAM_TEST("each run reads the same file of input, and none reads a pipe") {
  const test::TemporaryFolder folder;
  std::ofstream(folder.path() + "/input") << "a\nb\n";
  const auto lines_with = [](const test::JsonRun& run) {
    return run.json["comparison"]["output"]["compared_lines"];
  };
  CHECK(lines_with(compare_script("cat", "exec <" + folder.path() + "/input;")) == 2);
  const test::JsonRun piped = compare_script("cat", "echo a |");
  CHECK(lines_with(piped) == 0);
  CHECK_CONTAINS(piped.output, "the command gets no input");
}

SYSTEM_PROGRAM_TEST("a signal ends the whole comparison, and leaves no file") {
  const test::TemporaryFolder folder;
  const test::ChildRun run =
      run_tool("--compare --json " + folder.path() + "/out sh -c 'echo started >&2; kill $PPID'",
               "TMPDIR=" + folder.path() + " exec");
  CHECK((WIFSIGNALED(run.status) && WTERMSIG(run.status) == SIGTERM));
  CHECK(run.output.find("run 1 of") == std::string::npos);
  CHECK(folder.files().empty());
}
