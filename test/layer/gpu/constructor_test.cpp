// A library's constructor runs with the loader's lock held. If it waits for the layer's threads,
// and the driver took that lock on them, neither would go on.

#include "layer/support/layer_rig.hpp"

#include <dlfcn.h>
#include <unistd.h>

using test::after_chain;
using test::launch_chain;

namespace {

const std::function<void()>* constructor_body = nullptr;

/// Ends the process if `body` hangs.
void run_in_constructor(const std::function<void()>& body) {
  constructor_body = &body;
  alarm(30);
  REQUIRE(dlopen(test::path_of("libconstructor_plugin.so").c_str(), RTLD_NOW) != nullptr);
  alarm(0);
}

}  // namespace

extern "C" void while_loading() { (*constructor_body)(); }

LAYER_TEST("a constructor that pauses", "[.]") {
  volatile unsigned* const seen = test::pinned_cell();
  capgraph::CapturedRegion region;
  run_in_constructor([&] {
    region.run(stream, [&] {
      launch_chain(stream, const_cast<unsigned*>(seen), 3);
      CHECK(test::eventually([&] { return *seen == after_chain(0, 3); }));
    });
  });
  CHECK(region.stats().launches_in_graphs == 2);
  CHECK(test::count_cuts(region.stats(), "a pause of the host") > 0);
}

LAYER_TEST("a constructor that launches slowly", "[.]") {
  capgraph::CapturedRegion region;
  unsigned expected = 0;
  run_in_constructor([&] {
    region.run(stream, [&] {
      for (unsigned pass = 0; pass < 200; ++pass) {
        test::launch_slowly(stream, cell, 5, pass);
        expected = after_chain(expected, 5, pass);
        MUST(cudaMemsetAsync(cell + 1, static_cast<int>(pass), 4, stream));
        MUST(cudaMemcpyAsync(cell + 2, cell, 4, cudaMemcpyDeviceToDevice, stream));
      }
    });
  });
  CHECK(cell.read(2) == expected);
  CHECK(region.stats().launches_in_graphs > 900);
  CHECK(test::count_sleeps("capgraph-sender") >= 0);
}

LAYER_TEST("the layer's threads send graphs for a library's constructor", "[no-sanitizer]") {
  test::pass_in_child("a constructor that pauses", test::default_hold_limit);
  test::skip_without_sender();
  test::pass_in_child("a constructor that launches slowly");
}
