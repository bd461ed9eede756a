// Seeded random programs, run eagerly and in a region. Every step's order shows in the cells.

#include "support/rig.hpp"

#include <catch2/generators/catch_generators_range.hpp>

#include <random>

namespace {

enum class Step {
  taped,
  taped_other,
  clustered,
  plain,
  foreign,
  memset,
  copy,
  fork,
  branches,
  pageable,
  sync,
  throws
};
using Program = std::vector<std::pair<Step, unsigned>>;
struct Thrown {};

class Machine {
 public:
  void run(const Program& program) const {
    for (const auto& [step, value] : program) run(step, value);
  }

  test::Stream stream;
  test::Cells cells{8};

 private:
  void run(Step step, unsigned value) const {
    const auto taped = [&](cudaStream_t on, unsigned* cell) {
      capgraph::launch(on, {1 + (value % 3), 1}, test::mix_kernel, cell, value);
    };
    switch (step) {
      case Step::taped: return taped(stream, cells);
      case Step::taped_other:
        return capgraph::launch(stream, {1, 1}, test::product_kernel, cells, value, 3);
      case Step::clustered:
        if (!test::has_clusters()) return;
        return capgraph::launch(stream, capgraph::LaunchConfig(4, 1).cluster(2 << (value % 2)),
                                test::mix_kernel, cells, value);
      case Step::plain: return test::mix(stream, cells, value);
      case Step::foreign: return test::foreign_mix(stream, cells, value);
      case Step::memset:
        capgraph::memset_async(stream, cells + 1, static_cast<int>(value), 1 + (value % 4));
        break;
      case Step::copy: capgraph::memcpy_async(stream, cells + 1, cells, 1 + (value % 4)); break;
      case Step::fork:
        test::order(stream, side_, event_);
        taped(stream, cells + 1);
        value % 2 == 0 ? taped(side_, cells) : test::foreign_mix(side_, cells, value);
        test::order(side_, stream, event_);
        break;
      case Step::branches:
        capgraph::parallel(stream, 2, [&](cudaStream_t on, int i) { taped(on, cells + i); });
        break;
      case Step::pageable: capgraph::memcpy_async(stream, cells + 1, &value, sizeof value); break;
      case Step::sync: return test::check(cudaStreamSynchronize(stream));
      case Step::throws: throw Thrown();
    }
    capgraph::launch(stream, {1, 1}, test::absorb_kernel, cells, cells + 1);
  }

  test::Stream side_;
  test::Event event_;
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }

  /// Mostly steps that the tape holds, and rarely one that ends a recording.
  Program program() {
    Program steps(1 + below(5));
    const bool tame = below(2) == 0;
    for (auto& step : steps) {
      const std::array taped = {Step::taped, Step::taped_other, Step::clustered, Step::memset,
                                Step::copy};
      step = {tame ? taped.at(below(5)) : static_cast<Step>(below(below(4) == 0 ? 12 : 9)),
              below(100)};
    }
    return steps;
  }

 private:
  std::mt19937 random_;
};

bool throws(const std::function<void()>& action) {
  try {
    action();
  } catch (const Thrown&) {
    return true;
  }
  return false;
}

}  // namespace

CUDA_TEST("random shapes, keys, forks, failures, exceptions and resets give eager's results") {
  const unsigned seed = GENERATE(range(0U, 30U));
  INFO("seed " << seed);
  Generator random(seed);
  capgraph::Options options;
  options.warmup_calls = static_cast<int>(random.below(3));
  options.max_graphs = 2 + static_cast<int>(random.below(12));
  options.max_backoff = static_cast<int>(random.below(6));
  options.verify = seed % 5 == 0;
  capgraph::CapturedRegion region(options);

  std::vector<Program> programs(6);
  for (Program& program : programs) program = random.program();
  programs[0] = {{Step::taped, 1}, {Step::copy, 2}};
  const Machine eager;
  const Machine graphed;
  for (int call = 0; call < 300; ++call) {
    const unsigned choice = random.below(2) * random.below(6);
    const bool keyed = random.below(3) == 0;
    Program program = keyed || random.below(10) > 0 ? programs[choice] : random.program();
    for (auto& step : program) step.second += keyed ? 0 : random.below(2) * random.below(100);

    const auto body = [&] { graphed.run(program); };
    const bool threw = throws([&] {
      keyed ? region.run(graphed.stream, capgraph::key(choice), body)
            : region.run(graphed.stream, body);
    });
    REQUIRE(threw == throws([&] { eager.run(program); }));
    if (random.below(100) == 0) region.reset();
    if (random.below(50) == 0) region.invalidate(capgraph::key(choice));
    if (random.below(20) == 0) REQUIRE(graphed.cells.read_all() == eager.cells.read_all());
  }
  CHECK(graphed.cells.read_all() == eager.cells.read_all());
  CHECK(region.stats().replays > 0);
  CHECK(region.stats().patched_nodes > 0);
  CHECK(region.stats().cached_graphs <= static_cast<std::size_t>(options.max_graphs));
}
