// Runs random bodies directly, and then in a region with random options, and compares memory after
// every call. CAPGRAPH_FUZZ_SEED is the first seed, and CAPGRAPH_FUZZ_SECONDS how long to go on; 0
// runs that seed alone. Without the second, a fixed number of seeds is run.

#include "gpu/fuzz_body.hpp"
#include "support/gpu_kernels.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <set>

namespace test::fuzz {
namespace {

constexpr unsigned calls = 20;
constexpr std::uint64_t usual_seeds = 150;

enum class Use { unkeyed, keyed, repeated, prepared };

/// All that one seed decides.
struct Scenario {
  explicit Scenario(std::uint64_t its_seed) : seed(its_seed) {
    Random random(seed);
    ops.resize(1 + random.below(6));
    for (Op& op : ops) op = static_cast<Op>(random.below(static_cast<unsigned>(Op::count)));
    programs.resize(1 + random.below(3));
    for (Program& program : programs) program = random_program(random, ops);
    stream = random.below(5);
    use = random.one_in(2) ? Use::unkeyed : static_cast<Use>(1 + random.below(3));
    if (use == Use::prepared && !records_soundly()) use = Use::keyed;

    options.warmup_calls = static_cast<int>(random.below(2));
    options.tape = !random.one_in(4);
    options.verify = random.one_in(4);
    options.trust_host_memory = random.one_in(2);
    options.retry_recording = !random.one_in(4);
    if (random.one_in(3)) options.max_graphs = 1 + static_cast<int>(random.below(3));
    if (random.one_in(2)) options.max_backoff = static_cast<int>(random.below(3));
    if (records_soundly() && random.one_in(2)) options.max_retries = 0;
  }

  [[nodiscard]] bool records_soundly() const {
    return std::all_of(ops.begin(), ops.end(), [](Op op) { return op < Op::pageable_copy; });
  }

  [[nodiscard]] std::string describe() const {
    std::string text = "CAPGRAPH_FUZZ_SEED=" + std::to_string(seed) + ": stream " +
                       std::to_string(stream) + ", use " + std::to_string(static_cast<int>(use)) +
                       (options.verify ? ", verifying" : "");
    for (const Program& program : programs) text += "\n" + to_string(program);
    return text;
  }

  std::uint64_t seed;
  std::vector<Op> ops;
  std::vector<Program> programs;
  unsigned stream;
  Use use;
  capgraph::Options options;
};

/// A hung GPU would otherwise leave no word of which seed did it.
class Watchdog {
 public:
  explicit Watchdog(const Scenario& scenario)
      : waiter_(std::async(std::launch::async, [&scenario, done = done_.get_future()] {
          if (done.wait_for(std::chrono::minutes(2)) == std::future_status::ready) return;
          std::fprintf(stderr, "The fuzzer hung. %s\n", scenario.describe().c_str());
          std::_Exit(1);
        })) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { done_.set_value(); }

 private:
  std::promise<void> done_;
  std::future<void> waiter_;
};

class Fuzzer : public Rig {
 public:
  capgraph::Stats compare_with_eager(const Scenario& scenario) {
    const Watchdog watchdog(scenario);
    INFO(scenario.describe());
    capgraph::CapturedRegion region(scenario.options);
    const std::vector<unsigned> expected = play(scenario, nullptr);
    const std::vector<unsigned> actual = play(scenario, &region);
    const capgraph::Stats stats = region.stats();
    INFO(stats.last_reason);
    const auto first_wrong_call =
        std::mismatch(actual.begin(), actual.end(), expected.begin()).first - actual.begin();
    CHECK(first_wrong_call == calls);
    // Running eagerly gives right results too.
    if (scenario.records_soundly()) {
      CHECK(stats.failed_captures == 0);
      CHECK(stats.launches + stats.deferred_calls > 0);
    }
    return stats;
  }

 private:
  /// @returns a checksum for each call, changed if the call threw.
  std::vector<unsigned> play(const Scenario& scenario, capgraph::CapturedRegion* region) {
    const std::array<cudaStream_t, 5> streams = {stream, blocking_, urgent_, cudaStreamPerThread,
                                                 cudaStreamLegacy};
    cudaStream_t on = streams.at(scenario.stream);
    const Cells& sums = cell;
    sums.write(std::vector<unsigned>(calls));
    machine_.clear(on);
    Random random(~scenario.seed);
    std::vector<unsigned> threw(calls);
    prepared_.clear();
    for (unsigned call = 0; call < calls; ++call) {
      try {
        call_once(scenario, Random(random.next()), on, region);
      } catch (const BodyError&) {
        threw[call] = 1;
      }
      machine_.checksum(on, sums + call);
      if (random.one_in(8)) check(cudaStreamSynchronize(on));
    }
    std::vector<unsigned> result = sums.read_all();
    result.resize(calls);
    for (unsigned call = 0; call < calls; ++call) result[call] += threw[call];
    return result;
  }

  void call_once(const Scenario& scenario, Random random, cudaStream_t on,
                 capgraph::CapturedRegion* region) {
    const unsigned program = random.below(static_cast<unsigned>(scenario.programs.size()));
    const unsigned variant = random.below(scenario.use == Use::unkeyed ? 1000 : 2);
    const unsigned passes = scenario.use == Use::repeated ? random.below(12) : 1;
    const auto body = [&](cudaStream_t given) {
      machine_.run(scenario.programs[program], variant, given, region != nullptr);
    };
    if (region == nullptr) {
      for (unsigned pass = 0; pass < passes; ++pass) body(on);
      return;
    }

    const capgraph::Key key = capgraph::key(program, variant);
    if (random.one_in(20)) region->invalidate(key);
    if (random.one_in(40)) region->reset();
    if (random.one_in(40)) capgraph::set_memory_limit(capgraph::set_memory_limit(0));
    if (scenario.use == Use::unkeyed) return region->run(on, body);
    if (scenario.use == Use::repeated) return region->repeat(on, passes, key, body);
    if (scenario.use == Use::prepared && prepared_.insert({program, variant}).second) {
      region->prepare(on, key, body);
      region->freeze();
    }
    region->run(on, key, body);
  }

  Machine machine_;
  Stream blocking_{cudaStreamDefault};
  Stream urgent_{stream_with_priority(-1)};
  std::set<std::pair<unsigned, unsigned>> prepared_;
};

}  // namespace

TEST_CASE_METHOD(Fuzzer, "graphs with many host nodes side by side are dropped in flight",
                 "[no-sanitizer]") {
  // This seed crashed the driver's callback thread every time.
  CHECK(compare_with_eager(Scenario(200154)).replays > 0);
}

TEST_CASE_METHOD(Fuzzer, "random bodies do in a region what they do eagerly",
                 "[fuzz][no-sanitizer]") {
  const char* const seed_text = std::getenv("CAPGRAPH_FUZZ_SEED");
  const char* const seconds_text = std::getenv("CAPGRAPH_FUZZ_SECONDS");
  const std::uint64_t first = seed_text != nullptr ? std::stoull(seed_text) : 1;
  const auto deadline = std::chrono::steady_clock::now() +
                        std::chrono::seconds(seconds_text != nullptr ? std::stol(seconds_text) : 0);
  capgraph::Stats sum;
  std::uint64_t seeds = 0;
  do {
    const capgraph::Stats stats = compare_with_eager(Scenario(first + seeds++));
    for (const auto counter :
         {&capgraph::Stats::calls, &capgraph::Stats::launches, &capgraph::Stats::updates,
          &capgraph::Stats::replays, &capgraph::Stats::taped_runs,
          &capgraph::Stats::failed_captures, &capgraph::Stats::deferred_calls}) {
      sum.*counter += stats.*counter;
    }
  } while (seconds_text != nullptr ? std::chrono::steady_clock::now() < deadline
                                   : seeds < usual_seeds);

  if (seconds_text != nullptr) {
    WARN(seeds << " seeds: " << sum.calls << " calls, " << sum.launches << " launches, "
               << sum.updates << " updates, " << sum.replays << " replays, " << sum.taped_runs
               << " taped, " << sum.failed_captures << " dropped, " << sum.deferred_calls
               << " deferred");
  }
  if (seeds < usual_seeds) return;
  CHECK(sum.launches > sum.calls / 4);
  CHECK(sum.replays > 0);
  // With the layer, calls without a key are deferred instead of recorded.
  if (sum.deferred_calls > 0) return;
  CHECK(sum.updates > sum.taped_runs);
  CHECK(sum.taped_runs > 0);
  CHECK(sum.failed_captures > 0);
}

}  // namespace test::fuzz
