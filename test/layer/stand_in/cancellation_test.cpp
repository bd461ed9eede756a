// pthread_cancel of a thread that is in the layer.

#include "layer/support/layer_rig.hpp"
#include "stand_in/stand_in.hpp"

#include <pthread.h>
#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace {

/// AddressSanitizer forgets the frames that an exception unwinds, but must be told of these.
void cancellation_point() {
#if defined(__SANITIZE_ADDRESS__)
  __asan_handle_no_return();
#endif
  pthread_testcancel();
}

/// Runs `body` on a thread whose cancellation is pending. Returns whether it was cancelled.
bool is_cancelled_in(std::function<void()> body) {
  pthread_t thread{};
  pthread_create(
      &thread, nullptr,
      [](void* function) -> void* {
        pthread_cancel(pthread_self());
        (*static_cast<std::function<void()>*>(function))();
        return nullptr;
      },
      &body);
  void* result = nullptr;
  pthread_join(thread, &result);
  return result == PTHREAD_CANCELED;
}

}  // namespace

LAYER_TEST("cancelled threads", "[.]") {
  stand_in::before_graph_launch(cancellation_point);
  stand_in::before_call([](std::string_view name) {
    if (name == "cuStreamSynchronize") cancellation_point();
  });
  bool launched = false;
  capgraph::CapturedRegion region;
  const auto launch_and = [&](void (*sequel)(cudaStream_t)) {
    launched = false;
    return is_cancelled_in([&] {
      region.run(stream, [&] {
        test::launch_chain(stream, cell, 50);
        launched = true;
        sequel(stream);
      });
    });
  };
  // The layer's own sends are no place to be cancelled, and the program's wait still is.
  CHECK_FALSE(launch_and([](cudaStream_t) {}));
  CHECK(launch_and([](cudaStream_t) { cancellation_point(); }));
  CHECK(launched);
  CHECK(launch_and([](cudaStream_t on) { cudaStreamSynchronize(on); }));
  CHECK(launched);

  CHECK(cell.read() == test::after_chain(test::after_chain(test::after_chain(0, 50), 50), 50));
  CHECK(region.stats().launches_in_graphs == 149);
}

TEST_CASE("a thread that is cancelled while it launches or waits ends, and loses no launch") {
  test::pass_in_child("cancelled threads");
}
