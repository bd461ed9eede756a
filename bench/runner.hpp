#pragma once

#include "workload.hpp"

namespace bench {

struct Timing {
  std::string way;
  Mode mode;
  double median;  ///< Microseconds an iteration.
  double spread;  ///< The interquartile range, over the median.
  double to_eager;
};

struct Result {
  std::string name;
  std::vector<Timing> timings;
  std::vector<Figure> figures;  ///< The ratios too.
};

const char* to_string(Mode mode);

/// @throws std::runtime_error if a way's output differs from eager's, or it took another path.
Result run(const Registration::Entry& entry);

}  // namespace bench
