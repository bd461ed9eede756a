#pragma once

#include "layer/hold/policy/hold_policy.hpp"
#include "layer/hold/policy/segment_sizer.hpp"
#include "programs/loop_shape.hpp"

#include <map>
#include <random>
#include <utility>
#include <vector>

namespace test {

/// What a host takes for each, in microseconds.
struct HostCosts {
  double plain_launch = 2.6;
  double held_launch = 0.3;
  double graph_launch = 2.6;
  double patch = 0.7;
};

/// On this host even a graph of one kernel beats a plain launch.
/// @param slowness multiplies its times.
[[nodiscard]] HostCosts host_with_slow_launches(double slowness);

/// One thread and one stream of a GPU, with an H100's costs. The layer's real policy and sizer
/// decide.
class SimulatedMachine {
 public:
  enum class Way : unsigned char { plain, always_holding, by_policy };

  /// @param noise how far each piece of work may stray from its usual time, as a share of it.
  explicit SimulatedMachine(Way way, double noise = 0, HostCosts costs = {})
      : way_(way), noise_(noise), costs_(costs) {}

  /// Returns the microseconds that it took.
  double run(const bench::LoopShape& loop, unsigned milliseconds);

  /// From now on, as if each launch were for another stream than the last.
  void cut_at_each_launch() { cuts_at_each_launch_ = true; }

  /// The host loses its processor.
  void stall(double microseconds) { work(microseconds); }

  [[nodiscard]] bool has_given_up() const { return policy_.has_given_up(); }

  /// How many the policy has been given since the last call.
  [[nodiscard]] std::size_t take_records() { return std::exchange(records_, 0); }

 private:
  using Record = capgraph::detail::Record;

  void work(double microseconds);
  [[nodiscard]] bool holds() const;
  void replace_thread();
  void launch(double kernel_us);
  void run_on_gpu(double arrival, double kernel_us, double overhead);
  void send(bool overdue);
  void wait();
  void add(Record record);
  [[nodiscard]] double noisy(double microseconds);

  Way way_;
  double noise_;
  HostCosts costs_;
  bool cuts_at_each_launch_ = false;
  std::mt19937 jitter_{2};  // NOLINT(bugprone-random-generator-seed): tests must repeat.
  capgraph::detail::HoldPolicy policy_;
  capgraph::detail::SegmentSizer sizer_{std::chrono::microseconds(250)};

  // In microseconds.
  double host_ = 1000;
  double gpu_ = 0;  ///< When its queue will be empty.
  double first_held_ = 0;
  std::vector<double> held_;
  std::size_t limit_ = 0;
  std::size_t unrecorded_ = 0;
  std::size_t records_ = 0;
  bool has_waited_ = true;
  std::map<std::size_t, int> sendings_;  ///< By length.
};

}  // namespace test
