// A conjugate-gradient solver whose convergence loop runs wholly on the device.

#include "conjugate_gradient/solver.hpp"

#include <capgraph/capgraph.hpp>

namespace {

void solve_both_ways() {
  const example::Stream stream;
  const example::Solver solver(128, stream);
  const auto report = [&](const char* name) {
    const example::Solver::State state = solver.state();
    std::printf("%-7s %d iterations, residual %.3e\n", name, state.iterations,
                solver.true_residual());
    return state;
  };

  solver.solve(stream);  // The host reads the flag after each iteration.
  const example::Solver::State eager = report("eager");

  solver.solution().clear();
  capgraph::capture(stream, [&] { solver.solve(stream); }).instantiate().launch(stream);
  const example::Solver::State graph = report("graph");

  example::expect(solver.true_residual() < 1e-7, "convergence");
  example::expect(
      graph.iterations == eager.iterations && graph.residual_squared == eager.residual_squared,
      "eager's residual, in as many iterations");
}

}  // namespace

int main() { return example::run(solve_both_ways); }
