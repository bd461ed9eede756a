// capgraph-run's report, its JSON and its timeline, and profilers.

#include "layer/stand_in/run_tool.hpp"
#include "layer/stand_in/system_program.hpp"

#include <sys/wait.h>

#include <fstream>
#include <set>

using nlohmann::json;
using test::run_tool;

namespace {

std::string program(const std::string& mode, const std::string& build = "debug") {
  return test::path_of("waiting_" + build) + " " + mode;
}

struct Reported : test::JsonRun {
  explicit Reported(const std::string& command, const std::string& before = "")
      : JsonRun("--report --json", command, before) {}

  [[nodiscard]] const nlohmann::json& process() const {
    return json.at("report").at("processes").at(0);
  }

  [[nodiscard]] int line_of(const std::string& name) const {
    const std::size_t at = ("\n" + output).find("\n" + name + " ");
    REQUIRE(at != std::string::npos);
    return std::stoi(output.substr(at + name.size()));
  }

  /// The one whose member has this value.
  [[nodiscard]] nlohmann::json place(const char* member, const nlohmann::json& value) const {
    std::vector<nlohmann::json> found;
    for (const auto& row : process().at("places")) {
      if (row.at(member) == value) found.push_back(row);
    }
    INFO(output);
    REQUIRE(found.size() == 1);
    return found.front();
  }

  [[nodiscard]] nlohmann::json place(const std::string& name) const {
    return place("line", line_of(name));
  }
};

}  // namespace

TEST_CASE("the report gives each copy's line, function, direction, size and count") {
  const Reported run(program("copies", GENERATE("debug", "optimised")));
  const json upload = run.place("upload");
  CHECK(upload["function"] == "copy_both_ways");
  CHECK(upload["direction"] == "host to device");
  CHECK(upload["count"] == 50);
  CHECK(upload["blocked_seconds"] >= upload["estimated_saving_seconds"]);
  CHECK(upload["estimated_saving_seconds"] > 0);
  CHECK_CONTAINS(run.output,
                 "waiting.cpp:" + std::to_string(run.line_of("upload")) + " in copy_both_ways");
  CHECK_CONTAINS(run.output, "cudaMemcpy (2048 B, host to device)");

  // Its two callers have the same depth of stack.
  const json read = run.place("helper");
  CHECK(read["count"] == 100);
  CHECK(read["through"] == "the CUDA runtime");
  REQUIRE(read["called_from"].size() == 2);
  CHECK(read["called_from"][0]["line"] == run.line_of("first caller"));
  CHECK(read["called_from"][1]["line"] == run.line_of("second caller"));
  CHECK_CONTAINS(run.output, "cudaMemcpy (4 B to 16 B, device to host)");
  CHECK_CONTAINS(run.output, "Try: Read back less often");
  CHECK_CONTAINS(run.output, "an estimate");
  CHECK(run.process()["places"].size() == 2);
  CHECK(run.output.find("-g") == std::string::npos);
}

TEST_CASE("the report sees through libraries and their headers, and names the user's own call") {
  const Reported run(program("libraries", GENERATE("debug", "optimised")));
  for (const auto& [name, call, through] : {std::tuple{"dot", "cublasSdot", json("cuBLAS")},
                                            {"reduce", "thrust::reduce", "Thrust"},
                                            {"lambda", "cudaDeviceSynchronize", "the CUDA runtime"},
                                            {"driver", "cuStreamSynchronize", nullptr}}) {
    const json place = run.place(name);
    CHECK(place["call"] == call);
    CHECK(place["through"] == through);
    CHECK(place["count"] == 50);
  }
  CHECK(run.place("reduce")["direction"] == "device to host");
  CHECK_CONTAINS(run.output, "CUBLAS_POINTER_MODE_DEVICE");
}

TEST_CASE("without lines, the report gives the function or the file, and says what would help") {
  const Reported lineless(program("libraries", "lineless"));
  CHECK(lineless.place("call", "thrust::reduce")["function"] == "use_libraries");
  CHECK_CONTAINS(lineless.output, "use_libraries (waiting_lineless)");
  CHECK_CONTAINS(lineless.output, "compile with -g");

  const Reported stripped(program("libraries", "stripped"));
  CHECK(stripped.place("call", "cublasSdot")["function"].is_null());
  CHECK_CONTAINS(stripped.output, "  waiting_stripped  ");
  CHECK_CONTAINS(stripped.output, "compile with -g");

  CHECK_CONTAINS(Reported(program("copies"), "PATH=/nowhere").output, "install addr2line");
}

TEST_CASE("a wait and the read that follows it are one row, since removing one saves nothing") {
  const Reported run(program("reads"));
  const json row = run.place("wait");
  REQUIRE(row["together_with"].size() == 1);
  CHECK(row["together_with"][0]["line"] == run.line_of("helper"));
  CHECK_CONTAINS(run.output, "the saving needs them all gone");
}

TEST_CASE("the report suggests --skip-waits only where it would apply") {
  const auto suggests = [](const std::string& arguments) {
    return Reported(arguments).output.find("--skip-waits might save") != std::string::npos;
  };
  CHECK(suggests(program("waits")));
  CHECK(!suggests(program("reads")));
  CHECK(!suggests(program("pinned")));
  CHECK(!suggests("--skip-waits " + program("waits")));
}

TEST_CASE("a launch that cuts a segment has a place, as has a thread that never launches") {
  CHECK(Reported(program("streams")).place("cause", "a launch on another stream")["count"] == 99);
  CHECK(Reported(program("thread")).place("helper")["count"] == 1);
}

TEST_CASE("the report says where launches went without a graph, and why") {
  const Reported run(program("copies"), "CUDA_LAUNCH_BLOCKING=1");
  CHECK_CONTAINS(run.output, "none of them sent in a graph");
  CHECK_CONTAINS(run.output, "launches went without a graph, most of them at ");
  CHECK_CONTAINS(run.process()["without_graphs"].at(0)["reason"].get<std::string>(),
                 "CUDA_LAUNCH_BLOCKING");
  CHECK(run.process()["without_graphs"][0]["launches"] >= 299);
}

TEST_CASE("thousands of stacks lose no call, and leave room for a loop that comes after them") {
  const Reported run(program("stacks"));
  CHECK(run.place("wait")["count"] > 1800);
  std::size_t count = 0;
  for (const json& row : run.process()["places"]) {
    count += row["count"].get<std::size_t>();
    for (const json& other : row["together_with"]) count += other["count"].get<std::size_t>();
  }
  CHECK(count == 4096 + 2000);
  CHECK_CONTAINS(run.output, "other places");
}

SYSTEM_PROGRAM_TEST("the report tells processes and ranks apart") {
  const Reported run("sh -c 'OMPI_COMM_WORLD_RANK=10 " + program("copies") +
                     " & OMPI_COMM_WORLD_RANK=9 " + program("streams") + "; wait'");
  const json& processes = run.json["report"]["processes"];
  REQUIRE(processes.size() == 2);
  CHECK(processes[0]["rank"] == "9");
  CHECK(processes[0]["launches"] == 200);
  CHECK(processes[1]["launches"] == 300);
  CHECK_CONTAINS(run.output, "waiting_debug (process " + processes[1]["pid"].dump() + ", rank 10)");
}

SYSTEM_PROGRAM_TEST("processes beyond the report's room are still counted") {
  const Reported run("sh -c 'for i in $(seq 130); do " + program("thread") + "; done'");
  CHECK_CONTAINS(run.output, "in all processes, 130 launches");
  CHECK(run.json["report"]["other_processes"]["launches"] == 2);
}

SYSTEM_PROGRAM_TEST("the report says when no driver is installed") {
  const test::TemporaryFolder folder;
  std::ofstream(folder.path() + "/libcuda.so.1") << "This hides any real one, and can't be loaded.";
  CHECK_CONTAINS(run_tool("--report true", "LD_LIBRARY_PATH=" + folder.path()).output,
                 "no NVIDIA driver is installed");
  CHECK_CONTAINS(
      run_tool("--report true", "LD_LIBRARY_PATH=" + test::path_of("../stand_in")).output,
      "doesn't use CUDA");
}

SYSTEM_PROGRAM_TEST("odd paths and arguments stay text") {
  const test::TemporaryFolder folder;
  const std::string odd = folder.path() + "/\"é\\ \t\xFF";
  test::run_command("cp " + test::path_of("waiting_debug") + " '" + odd + "'");
  const Reported run("'" + odd + "' copies");
  CHECK(run.json["command"][0] == folder.path() + "/\"é\\ \t\uFFFD");
  CHECK(run.place("upload")["binary"] == run.json["command"][0]);
  CHECK(test::JsonRun("--trace", "'" + odd + "' copies").json["traceEvents"].size() > 100);
}

SYSTEM_PROGRAM_TEST("a file that can't be written is an error before the command starts") {
  const test::TemporaryFolder folder;
  const std::string at = folder.path() + "/";
  std::ofstream(at + "old") << "kept";
  for (const std::string options : {"--json no/file", "--trace .", "--trace old --json no/file",
                                    "--trace new --json ./new", "--compare --json no/file"}) {
    const test::ChildRun run = run_tool(options + " touch ran", "cd " + at + " &&");
    CHECK(WEXITSTATUS(run.status) == 125);
    CHECK(folder.files() == std::map<std::string, std::string>{{"old", "kept"}});
  }
  CHECK(WEXITSTATUS(
            run_tool("--json " + at + "old --trace=" + at + "new no-such-command").status) == 127);
  CHECK(folder.files() == std::map<std::string, std::string>{{"old", "kept"}});
  CHECK(run_tool("--json " + at + "old true").output.empty());
  CHECK(json::parse(folder.files().at("old"))["version"] == 1);
  CHECK_CONTAINS(run_tool("--json /dev/full true").output, "can't write /dev/full");
}

TEST_CASE("the timeline has gathering, sending and waiting, and no track overlaps itself") {
  const test::JsonRun run("--trace", program("copies"));
  std::map<std::string, int> counts;
  std::map<int, double> ends;
  int kernels = 0;
  for (const json& event : run.json["traceEvents"]) {
    if (event["ph"] != "X") continue;
    ++counts[event["cat"]];
    if (event["cat"] == "sending") kernels += event["args"]["kernels"].get<int>();
    CHECK(event["ts"] >= ends[event["tid"]] - 1e-6);
    ends[event["tid"]] = event["ts"].get<double>() + event["dur"].get<double>();
  }
  CHECK(kernels == 300);
  CHECK(counts["waiting"] == 150);
  CHECK(counts["gathering"] > 100);
  CHECK(run.json["otherData"]["truncated"] == false);
  CHECK_CONTAINS(run.json.dump(), " in copy_both_ways");
}

SYSTEM_PROGRAM_TEST("a long timeline ends at its limit, and says so, while the report goes on") {
  const test::TemporaryFolder folder;
  const Reported run("--trace " + folder.path() + "/trace " + program("long", "optimised"));
  CHECK_CONTAINS(run.output, "the timeline ends after the first 100000 ");
  CHECK(run.place("wait")["count"] == 51'000);
  const std::string trace = folder.files().at("trace");
  CHECK(trace.size() < 30'000'000);
  CHECK_CONTAINS(trace.substr(0, 100), R"("truncated":true)");
}

TEST_CASE("nothing is held while a profiler traces kernels, and that is said once") {
  const std::string output = run_tool(program("profile"), "CAPGRAPH_HOLD_US=60000000").output;
  CHECK_CONTAINS(output,
                 "copies: held\nsent\nkernels: plain\nstill: plain\nstopped: held\nstatus 3\n"
                 "refused: held\nlooked up: plain\nfinalized: held\n");
  CHECK_CONTAINS(output, "while a profiler is tracing");
  CHECK(output.find("profiler is tracing") == output.rfind("profiler is tracing"));
}
