#include "layer/driver/function_list.hpp"
#include "layer/support/layer_rig.hpp"

#include <cuda.h>

#include <sstream>

TEST_CASE("the layer lists every function that the toolkit's libcuda exports") {
  std::istringstream listing(test::run_command("nm --dynamic --defined-only " TOOLKIT_LIBCUDA
                                               " | grep -o ' cu[A-Z][A-Za-z0-9_]*'")
                                 .output);
  std::vector<std::string> missing;
  int count = 0;
  for (std::string name; listing >> name; ++count) {
    if (!capgraph::detail::line_of_symbol(name)) missing.push_back(name);
  }
  CHECK(count > 400);
  // The layer still works with a toolkit that is newer than the list, so that isn't a failure.
  if (!missing.empty() && CUDA_VERSION > capgraph::detail::newest_known_driver) {
    SKIP("the toolkit is newer than the layer's list of functions");
  }
  CAPTURE(missing);
  CHECK(missing.empty());
}
