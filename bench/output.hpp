#pragma once

#include "runner.hpp"

#include <iosfwd>

namespace bench {

/// "NVIDIA H200, driver for CUDA 13.0, runtime 13.0"
std::string describe_machine();

void print(const Result& result);
void print_missed_targets(const std::vector<Result>& results);
void write_json(std::ostream& out, const std::vector<Result>& results);

}  // namespace bench
