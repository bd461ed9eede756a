#include "layer/capture_gate.hpp"

#include "common/wait_until.hpp"
#include "layer/this_thread.hpp"

namespace capgraph::detail {
namespace {

// Each side counts itself in before it looks at the other, so they can't both go ahead.
std::atomic<int> captures{0};
std::atomic<int> device_waits{0};

}  // namespace

bool enter_capture() noexcept {
  ++captures;
  this_thread.capturing = device_waits == 0;
  if (!this_thread.capturing) --captures;
  return this_thread.capturing;
}

void leave_capture() noexcept {
  this_thread.capturing = false;
  --captures;
}

CUresult wait_for_device(const DriverCall& call) {
  struct Counted {
    Counted() noexcept { ++device_waits; }
    ~Counted() { --device_waits; }
  };
  const Counted counted;
  wait_until([] { return captures == (this_thread.capturing ? 1 : 0); });
  return call.forward(1);
}

}  // namespace capgraph::detail
