#pragma once

#include <map>
#include <string>

namespace bench {

struct Loop {
  double microseconds;
  std::string result;
  int passes = 0;  ///< If the program prints that.
};

enum class Start : unsigned char { alone, deferred, skipping_waits };

/// Runs a program of bench/programs with its arguments, alone or under capgraph-run.
/// @param options more of them for capgraph-run.
/// @returns the loops that it printed, by name.
std::map<std::string, Loop> run_program(const std::string& command, Start start,
                                        const std::string& options = "");

}  // namespace bench
