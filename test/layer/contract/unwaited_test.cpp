// Transfers that the layer does with a kernel, and whose calls return before that has run.

#include "layer/support/trip_rig.hpp"

using test::Count;

LAYER_TEST("a transfer that nothing has waited for doesn't show as a kernel", "[no-sanitizer]") {
  test::pass_trip_tests("[unwaited]", GENERATE(false, true));
}

TRIP_TEST("a stream is ready after a blocking upload", "[unwaited]") {
  const test::Cells memory(4096);
  const std::vector<unsigned> host(4096);
  const std::size_t bytes = GENERATE(16, 16'384);
  const auto upload = [&] { MUST(cudaMemcpy(memory, host.data(), bytes, cudaMemcpyHostToDevice)); };
  upload();
  settle(stream);
  constexpr unsigned passes = 40;
  for (unsigned pass = 0; pass < passes; ++pass) {
    advance(3, stream);
    MUST(cudaStreamSynchronize(stream));
    CHECK(test::read_on(stream, cell) == expected);
    static_cast<void>(counted.take(Count::joined_transfers));
    upload();
    CHECK(cudaStreamQuery(stream) == cudaSuccess);
    CHECK(counted.take(Count::joined_transfers) == 1);
  }
}

TRIP_TEST("transfers go on joining if other streams' launches come after a wait", "[unwaited]") {
  test::launch_chain(stream, cell + 2, 1);
  for (int round = 0; round < 3; ++round) {
    settle();
    static_cast<void>(counted.take(Count::graphs));
    advance(2);
    MUST(cudaMemsetAsync(cell + 1, round, 1, nullptr));
    CHECK(counted.take(Count::joined_transfers) == 1);
    CHECK(test::read_back(cell + 1) == static_cast<unsigned>(round));
    CHECK(counted.take(Count::graphs) == 1);
    test::launch_chain(stream, cell + 2, 1);
  }
}
