// One loop, written eagerly and at each of capgraph's three speeds.

#include "support.hpp"

#include <capgraph/capgraph.hpp>

#include <chrono>

namespace {

constexpr int threads = 256;
constexpr int sweeps = 100;

__global__ void relax(float* x, float rate) { x[threadIdx.x] += rate * (1 - x[threadIdx.x]); }

template <class Step>
std::vector<float> time_loop(const char* name, const example::Stream& stream, Step step) {
  constexpr int steps = 500;
  const example::Array<float> x(threads);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) step(x.get(), 1e-5F);
  stream.wait();
  const std::chrono::duration<double, std::micro> spent = std::chrono::steady_clock::now() - start;
  std::printf("%-8s %6.1f us a step\n", name, spent.count() / steps);
  return x.to_host();
}

void compare_speeds() {
  const example::Stream stream;
  const auto sweep = [&](float* x, float rate) {
    for (int i = 0; i < sweeps; ++i) relax<<<1, threads, 0, stream>>>(x, rate);
  };
  const std::vector<float> eager = time_loop("eager", stream, sweep);

  const std::vector<float> recorded = time_loop("recorded", stream, [&](float* x, float rate) {
    CAPTURED(stream) { sweep(x, rate); };
  });
  const std::vector<float> taped = time_loop("taped", stream, [&](float* x, float rate) {
    CAPTURED(stream) {
      for (int i = 0; i < sweeps; ++i) capgraph::launch(stream, {1, threads}, relax, x, rate);
    };
  });
  const std::vector<float> keyed = time_loop("keyed", stream, [&](float* x, float rate) {
    CAPTURED(stream, capgraph::key(x, rate)) { sweep(x, rate); };
  });

  example::expect(recorded == eager && taped == eager && keyed == eager, "the same results");
  std::printf("\n%s", capgraph::report().c_str());
}

}  // namespace

int main() { return example::run(compare_speeds); }
