// Memory and events that are shared with another process.

#include "layer/support/layer_rig.hpp"

#include <array>
#include <cstdlib>
#include <cstring>
#include <sstream>

using test::after_chain;
using test::launch_chain;

namespace {

struct Shared {
  cudaIpcMemHandle_t memory;
  cudaIpcEventHandle_t ready;
};

using Bytes = std::array<unsigned char, sizeof(Shared)>;

std::string to_text(const Shared& shared) {
  Bytes bytes{};
  std::memcpy(bytes.data(), &shared, sizeof shared);
  std::string text;
  for (const unsigned char byte : bytes) text += std::to_string(byte) + " ";
  return text;
}

Shared from_text(const std::string& text) {
  std::istringstream numbers(text);
  Bytes bytes{};
  for (unsigned char& byte : bytes) {
    unsigned number = 0;
    numbers >> number;
    byte = static_cast<unsigned char>(number);
  }
  Shared shared{};
  std::memcpy(&shared, bytes.data(), sizeof shared);
  return shared;
}

}  // namespace

LAYER_TEST("a process that adds to shared memory", "[.]") {
  const char* const text = std::getenv("SHARED");
  REQUIRE(text != nullptr);
  const Shared shared = from_text(text);
  void* memory = nullptr;
  cudaEvent_t ready = nullptr;
  MUST(cudaIpcOpenMemHandle(&memory, shared.memory, cudaIpcMemLazyEnablePeerAccess));
  MUST(cudaIpcOpenEventHandle(&ready, shared.ready));
  auto* const words = static_cast<unsigned*>(memory);
  capgraph::CapturedRegion region;
  region.run(stream, [&] {
    MUST(cudaStreamWaitEvent(stream, ready));
    launch_chain(stream, words, 6, 50);
    MUST(cudaMemcpyAsync(words + 2, words + 1, 4, cudaMemcpyDeviceToDevice, stream));
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaIpcCloseMemHandle(memory));
  });
  CHECK(region.stats().launches_in_graphs == 5);
}

LAYER_TEST("another process that waits for an event comes after the held work", "[no-sanitizer]") {
  cudaEvent_t ready = nullptr;
  MUST(cudaEventCreateWithFlags(&ready, cudaEventInterprocess | cudaEventDisableTiming));
  Shared shared{};
  MUST(cudaIpcGetMemHandle(&shared.memory, cell));
  MUST(cudaIpcGetEventHandle(&shared.ready, ready));
  capgraph::CapturedRegion region;
  region.run(stream, [&] {
    launch_chain(stream, cell, 6);
    MUST(cudaMemsetAsync(cell + 1, 1, 4, stream));
    MUST(cudaEventRecord(ready, stream));
    test::pass_in_child("a process that adds to shared memory", "SHARED='" + to_text(shared) + "'");
    launch_chain(stream, cell, 2);
  });
  CHECK(cell.read(0) == after_chain(after_chain(after_chain(0, 6), 6, 50), 2));
  CHECK(cell.read(2) == 0x01010101U);
  CHECK(test::count_cuts(region.stats(), "cudaEventRecord") == 1);
  CHECK(region.stats().launches_in_graphs >= 7);
  MUST(cudaEventDestroy(ready));
}
