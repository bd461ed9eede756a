#include "layer/support/layer_rig.hpp"

#include <algorithm>
#include <sstream>

// The list is that of CUDA 13.0; lib/layer/list_driver_functions extends it.
#if CUDART_VERSION < 13010

namespace {

std::vector<std::string> driver_functions_of(const std::string& library) {
  std::istringstream listing(test::run_command("nm --dynamic --defined-only " + library +
                                               " | grep -o ' cu[A-Z][A-Za-z0-9_]*' | LC_ALL=C sort")
                                 .output);
  std::vector<std::string> names;
  for (std::string name; listing >> name;) names.push_back(name);
  return names;
}

}  // namespace

TEST_CASE("the layer exports every function that the toolkit's libcuda does") {
  const std::vector<std::string> theirs = driver_functions_of(TOOLKIT_LIBCUDA);
  const std::vector<std::string> ours = driver_functions_of(LAYER_PATH);
  std::vector<std::string> missing;
  std::set_difference(theirs.begin(), theirs.end(), ours.begin(), ours.end(),
                      std::back_inserter(missing));
  CHECK(theirs.size() > 400);
  CAPTURE(missing);
  CHECK(missing.empty());
}

#endif
