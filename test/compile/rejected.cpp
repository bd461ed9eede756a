// As it stands this compiles. check.py then turns on each MISTAKE in turn, and expects the
// compiler to refuse it with the words in its comment.

#include <capgraph/capgraph.hpp>

#include <vector>

void kernel(float* data, int size);

void use(cudaStream_t stream, float* data, [[maybe_unused]] const float* read_only) {
  capgraph::CapturedRegion region;
  capgraph::launch(stream, {1, 1}, kernel, data, 1L);
  region.run(stream, capgraph::key(1, data, "name"), [] {});
#if MISTAKE == 1  // error: no match
  capgraph::launch(stream, {1, 1}, kernel, data);
#elif MISTAKE == 2   // error: no match
  capgraph::launch(stream, {1, 1}, kernel, data, 1, 2);
#elif MISTAKE == 3   // error: no match
  capgraph::launch(stream, {1, 1}, kernel, static_cast<double*>(nullptr), 1);
#elif MISTAKE == 4   // error: conver
  capgraph::launch(stream, {1, 1}, kernel, read_only, 1);
#elif MISTAKE == 5   // error: no match
  capgraph::KernelParams params({1, 1}, kernel, 1, data);
#elif MISTAKE == 6   // error: a key takes
  region.run(stream, capgraph::key(std::vector<int>()), [] {});
#elif MISTAKE == 7   // error: a key takes
  region.run(stream, capgraph::key(1.0L), [] {});
#elif MISTAKE == 8   // error: must not return a value
  region.run(stream, [] { return cudaSuccess; });
#elif MISTAKE == 9   // error: return-statement with a value
  CAPTURED(stream) { return cudaSuccess; };
#elif MISTAKE == 10  // error: must not return a value
  static_cast<void>(capgraph::capture(stream, [](cudaStream_t) { return 1; }));
#elif MISTAKE == 11  // error: must take a cudaStream_t
  capgraph::if_then(stream, nullptr, [] {});
#elif MISTAKE == 12  // error: deleted
  capgraph::Graph graph;
  capgraph::Graph copy = graph;
#elif MISTAKE == 13  // error: must not return a value
  capgraph::parallel(stream, 2, [](cudaStream_t, int) { return cudaSuccess; });
#elif MISTAKE == 14  // error: nodiscard
  capgraph::Graph::create().instantiate();
#endif
}
