#include "output.hpp"

#include <fstream>

namespace {

using Entries = std::vector<bench::Registration::Entry>;

struct Arguments {
  std::string filter;
  std::string json;
  bool help = false;
};

Arguments parse(const std::vector<std::string>& words) {
  Arguments arguments;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] == "--help" || words[i] == "-h") {
      arguments.help = true;
    } else if (words[i] != "--filter" && words[i] != "--json") {
      throw std::runtime_error("unknown argument " + words[i] + "; see --help");
    } else if (i + 1 == words.size()) {
      throw std::runtime_error(words[i] + " needs a value");
    } else {
      (words[i] == "--json" ? arguments.json : arguments.filter) = words[i + 1];
      ++i;
    }
  }
  return arguments;
}

void print_help() {
  std::printf(
      "usage: capgraph_bench [--filter TEXT] [--json FILE]\n\n"
      "Times ways of doing the same GPU work, in turn within one process, and checks each one's\n"
      "output against eager launches. A missed target is printed, and isn't an error.\n\n"
      "  --filter TEXT  run the workload of that name, or else those whose names contain it\n"
      "  --json FILE    also write the results there\n\nworkloads:\n");
  for (const auto& entry : bench::Registration::all()) {
    std::printf("  %s%s\n", entry.name.c_str(), entry.by_default ? "" : " (only by name)");
  }
}

Entries select(const std::string& filter) {
  Entries chosen;
  for (const auto& entry : bench::Registration::all()) {
    if (entry.name == filter) return {entry};
    if (entry.by_default && entry.name.find(filter) != std::string::npos) chosen.push_back(entry);
  }
  if (chosen.empty()) throw std::runtime_error("no workload matches " + filter + "; see --help");
  return chosen;
}

void run(const Arguments& arguments) {
  const Entries entries = select(arguments.filter);
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices)) {
    throw std::runtime_error(std::string("the benchmark needs an NVIDIA GPU: ") +
                             cudaGetErrorString(status));
  }
  const auto cannot_write = [&] { return std::runtime_error("can't write " + arguments.json); };
  // Found out now rather than after the run, and without emptying the file.
  if (!arguments.json.empty() && !std::ofstream(arguments.json, std::ios::app)) {
    throw cannot_write();
  }

  // Some workloads are meant to fall back, and each way's path is checked anyway.
  capgraph::set_log_level(capgraph::LogLevel::off);
  std::printf("%s\nMedian time an iteration, with half the interquartile range.\n",
              bench::describe_machine().c_str());
  std::vector<bench::Result> results;
  for (const auto& entry : entries) {
    std::fprintf(stderr, "[%zu/%zu] %s\n", results.size() + 1, entries.size(), entry.name.c_str());
    results.push_back(bench::run(entry));
    bench::print(results.back());
  }
  bench::print_missed_targets(results);

  if (arguments.json.empty()) return;
  std::ofstream out(arguments.json);
  bench::write_json(out, results);
  if (!out.flush()) throw cannot_write();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Arguments arguments = parse({argv + 1, argv + argc});
    arguments.help ? print_help() : run(arguments);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "capgraph_bench: %s\n", error.what());
    return 1;
  }
}
