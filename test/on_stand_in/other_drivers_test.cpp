// What other drivers, cards and processors do differently.

#include "support/driver_patch.hpp"
#include "support/rig.hpp"
#include "verify/difference.hpp"

#include <cstring>

using capgraph::CapturedRegion;
using capgraph::key;

namespace {

/// Pretends that the driver has another version.
class DriverVersion {
 public:
  explicit DriverVersion(int version) : real_(std::exchange(stored(), version)) {}
  DriverVersion(const DriverVersion&) = delete;
  DriverVersion& operator=(const DriverVersion&) = delete;
  ~DriverVersion() { stored() = real_; }

 private:
  static int& stored() { return const_cast<int&>(capgraph::detail::load_driver({}).version); }
  int real_;
};

}  // namespace

CUDA_TEST("a card that lacks a kernel attribute still gets graphs") {
  const int lacking = GENERATE(4, 9, 10, 14);
  const CUresult answer = GENERATE(CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NOT_SUPPORTED);
  PATCH_DRIVER(get, kernel_node_get_attribute, [&](auto node, auto id, auto* value) {
    return static_cast<int>(id) == lacking ? answer : get.real(node, id, value);
  });
  const auto stats = compare(5, [&](unsigned* cells, unsigned call) { chain(cells, 2, call); });
  CHECK(stats.launches == 4);
  CHECK(stats.failed_captures == 0);
}

CUDA_TEST("the launch attributes of CUDA 13.2 are part of a shape") {
  const DriverVersion version(13020);
  const int changing = GENERATE(17, 18);
  unsigned mode = 0;
  PATCH_DRIVER(get, kernel_node_get_attribute, [&](auto node, auto id, auto* value) {
    const CUresult status = get.real(node, id, value);
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) value->clusterDim = {1, 1, 1};
    if (static_cast<int>(id) == changing) value->clusterDim.x = mode;
    return status;
  });
  const auto stats = compare(7, [&](unsigned* cells, unsigned call) {
    mode = call % 2;
    chain(cells, 1, call);
  });
  CHECK(stats.instantiations == 2);
  CHECK(stats.updates == 4);
}

// The stand-in has no semaphores, so a memset poses as the node.
CUDA_TEST("verification compares what a semaphore node signals or waits for") {
  const CUgraphNodeType type =
      GENERATE(CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL, CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT);
  CUexternalSemaphore semaphore = nullptr;
  CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal{};
  CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait{};
  PATCH_DRIVER(types, node_get_type, [&](auto, auto* out) {
    *out = type;
    return CUDA_SUCCESS;
  });
  PATCH_DRIVER(signals, semaphore_signal_node_get_params, [&](auto, auto* out) {
    *out = {&semaphore, &signal, 1};
    return CUDA_SUCCESS;
  });
  PATCH_DRIVER(waits, semaphore_wait_node_get_params, [&](auto, auto* out) {
    *out = {&semaphore, &wait, 1};
    return CUDA_SUCCESS;
  });
  CapturedRegion region(test::verifying());
  const auto run = [&](unsigned value) {
    signal.params.fence.value = wait.params.fence.value = value;
    region.run(stream, key(), [&] { cudaMemsetAsync(cell, 0, 4, stream); });
  };
  run(1);
  run(1);
  CHECK(region.stats().replays == 1);
  CHECK_ERROR(run(2), "value of node 0 (semaphore");
}

CUDA_TEST("verification takes a 48-bit word in a struct for a leftover host address") {
  using capgraph::detail::Difference;
  using capgraph::detail::Snapshot;
  capgraph::detail::load_driver({});
  const auto with_word = [](std::uint64_t word) {
    std::vector<std::byte> bytes(sizeof word);
    std::memcpy(bytes.data(), &word, sizeof word);
    return Snapshot{{},
                    {{"kernel", {{"argument 0", Snapshot::Field::Kind::library_struct, bytes}}}}};
  };
  const auto weight = [&](std::uint64_t word) {
    return capgraph::detail::compare(with_word(word), with_word(word + 8), nullptr).kind;
  };
  CHECK(weight(0x7ffd'1234'5670) == Difference::Kind::possible);
  CHECK(weight(0xffff'd234'5670) == Difference::Kind::possible);
  CHECK(weight(0x1'0000'0000'0000) == Difference::Kind::likely);
}

CUDA_TEST("a node of a type that a newer CUDA has added is never taken on trust") {
  PATCH_DRIVER(types, node_get_type, [](auto, auto* out) {
    *out = static_cast<CUgraphNodeType>(14);
    return CUDA_SUCCESS;
  });
  capgraph::Options options = test::verifying();
  options.trust_host_memory = GENERATE(false, true);
  CapturedRegion region(options);
  for (unsigned i = 1; i < 4; ++i) region.run(stream, key(), [&] { test::mix(stream, cell, i); });
  CHECK(cell.read() == test::folded({1, 2, 3}));
  CHECK(region.stats().launches == (options.trust_host_memory ? 3 : 0));
  CHECK_CONTAINS(log.text(), options.trust_host_memory ? "can't verify node 0 (unknown)"
                                                       : "may touch pageable host memory");
}
