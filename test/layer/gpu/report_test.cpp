#include "layer/support/layer_rig.hpp"

#include <sstream>

LAYER_TEST("the report finds the user's lines behind the runtime, cuBLAS and Thrust",
           "[no-sanitizer]") {
  const test::ChildRun run =
      test::run_command("CAPGRAPH_SELF_TIMING=0 '" + test::path_of("../../bin/capgraph-run") +
                        "' --report '" + test::path_of("costly_places") + "'");
  INFO(run.output);
  REQUIRE(run.status == 0);
  const std::string table = run.output.substr(run.output.find("the places that cost most"));
  int checked = 0;
  std::istringstream lines(run.output);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t tab = line.find('\t');
    if (tab == std::string::npos) continue;
    const std::size_t at = table.find(line.substr(0, tab));
    REQUIRE(at != std::string::npos);
    const std::size_t start = table.rfind('\n', at);
    const std::string row = table.substr(start, table.find('\n', at) - start);
    CHECK_CONTAINS(row, line.substr(tab + 1));
    CHECK((row.find(" 1000 ") != std::string::npos || row.find(" 99") != std::string::npos));
    ++checked;
  }
  CHECK(checked == 6);
}
