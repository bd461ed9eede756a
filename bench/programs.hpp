#pragma once

#include <map>
#include <string>

namespace bench {

struct Loop {
  double microseconds;
  std::string result;
};

enum class Start : unsigned char { alone, deferred, skipping_waits };

/// Runs a program of bench/programs with its arguments, alone or under capgraph-run.
/// @returns the loops that it printed, by name.
std::map<std::string, Loop> run_program(const std::string& command, Start start);

}  // namespace bench
