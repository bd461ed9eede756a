#pragma once

#include "layer/support/layer_rig.hpp"

#include <nlohmann/json.hpp>

namespace test {

/// Runs capgraph-run from a shell, after the words `before`.
inline ChildRun run_tool(const std::string& arguments, const std::string& before = "") {
  return run_command(before + " " RUN_PATH " " + arguments);
}

/// The same, with the file of an option such as `--json`.
struct JsonRun : ChildRun {
  nlohmann::json json;

  JsonRun(const std::string& option, const std::string& arguments, const std::string& before = "") {
    const TemporaryFolder folder;
    static_cast<ChildRun&>(*this) =
        run_tool(option + " " + folder.path() + "/out " + arguments, before);
    INFO(output);
    json = nlohmann::json::parse(folder.files().at("out"));
  }
};

}  // namespace test
