#include "simulated_machine.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace test {
namespace {

// In microseconds.
constexpr double patched_launch = 0.3;  // What each patched node adds to the launch.
constexpr double latency = 2.5;
constexpr double plain_kernel = 2.0;
constexpr double kernel_in_graph = 1.1;
// What holding adds to a thread's start and end, where no record shows it.
constexpr double holding_thread = 45;
constexpr double plain_thread = 60;
constexpr double timer_delay = 400;
constexpr double hold_limit = 1000;
constexpr double longest_backlog = 20'000;

std::chrono::nanoseconds in_nanoseconds(double microseconds) {
  return std::chrono::nanoseconds(std::lround(1000 * microseconds));
}

}  // namespace

HostCosts host_with_slow_launches(double slowness) {
  return {3.9 * slowness, 0.3 * slowness, 1.8 * slowness, 0.6 * slowness};
}

double SimulatedMachine::run(const bench::LoopShape& loop, unsigned milliseconds) {
  using Wait = bench::LoopShape::Wait;
  const double start = host_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): each way must meet the same loop.
  std::mt19937 shapes(1);
  for (unsigned pass = loop.passes_in(milliseconds); pass > 0; --pass) {
    const auto count =
        loop.least_launches + (shapes() % (loop.most_launches - loop.least_launches + 1));
    for (std::size_t i = 0; i < count; ++i) {
      work(noisy(loop.gap_us));
      launch(noisy(loop.kernel_us / (loop.kernels_share_time ? static_cast<double>(count) : 1)));
    }
    work(noisy(loop.tail_us));
    if (loop.wait == Wait::stream) wait();
    if (loop.thread_for_each_pass) replace_thread();
    if (loop.wait != Wait::poll) continue;
    if (!held_.empty()) work(timer_delay);
    host_ = std::max(host_, gpu_);
  }
  wait();
  return host_ - start;
}

double SimulatedMachine::noisy(double microseconds) {
  return microseconds * (1 + (noise_ * ((static_cast<double>(jitter_() % 2001) / 1000) - 1)));
}

void SimulatedMachine::work(double microseconds) {
  const double end = host_ + microseconds;
  if (const double due = std::min(host_ + timer_delay, first_held_ + hold_limit);
      !held_.empty() && due <= end) {
    host_ = std::max(host_, due);
    send(true);
    sizer_.end_burst();
  }
  host_ = end;
}

bool SimulatedMachine::holds() const {
  return way_ == Way::always_holding || (way_ == Way::by_policy && policy_.holds());
}

void SimulatedMachine::replace_thread() {
  policy_.note_thread_end();
  work(noisy(plain_thread + (holds() ? holding_thread : 0)));
}

void SimulatedMachine::launch(double kernel_us) {
  host_ = std::max(host_, gpu_ - longest_backlog);
  if (!holds()) {
    send(false);
    sizer_.end_burst();
    ++unrecorded_;
    if (policy_.watches(unrecorded_) && policy_.wants_record(unrecorded_)) add({});
    host_ += noisy(costs_.plain_launch);
    return run_on_gpu(host_, kernel_us, plain_kernel);
  }
  if (held_.empty()) {
    if (!sizer_.in_burst()) sizer_.start_burst(nullptr, std::exchange(has_waited_, false));
    limit_ = cuts_at_each_launch_ ? 1 : sizer_.next_length();
    first_held_ = host_;
  }
  host_ += noisy(costs_.held_launch);
  held_.push_back(kernel_us);
  if (held_.size() >= limit_) send(false);
}

void SimulatedMachine::run_on_gpu(double arrival, double kernel_us, double overhead) {
  gpu_ = std::max(gpu_, arrival + latency) + kernel_us + overhead;
}

void SimulatedMachine::send(bool overdue) {
  if (held_.empty()) return;
  const auto length = static_cast<double>(held_.size());
  const int sendings = ++sendings_[held_.size()];
  Record record;
  record.launches = record.steps = record.kernels = held_.size();
  record.overdue = overdue;
  record.gathering = in_nanoseconds(host_ - first_held_);
  sizer_.sent(held_.size(), held_.size() > 2 ? record.gathering : Record::Duration());
  record.built = sendings == 2;
  record.in_graph = sendings >= 2;
  const double building = record.built ? 20 + (5 * length) : 0;
  const double patching = record.in_graph ? noisy(costs_.patch * length) : 0;
  const double launching = noisy(record.in_graph ? costs_.graph_launch + (patched_launch * length)
                                                 : costs_.plain_launch * length);
  host_ += building + patching + launching;
  record.patching = in_nanoseconds(patching);
  record.building = in_nanoseconds(building);
  record.launching = in_nanoseconds(launching);
  if (overdue) record.spared = record.sending();
  for (const double kernel_us : held_) {
    run_on_gpu(host_, kernel_us, record.in_graph ? kernel_in_graph : plain_kernel);
  }
  held_.clear();
  add(record);
}

void SimulatedMachine::wait() {
  send(false);
  sizer_.end_burst();
  has_waited_ = true;
  Record record;
  record.is_wait = true;
  const double end = std::max(host_ + 0.5, gpu_ + latency);
  record.blocked = in_nanoseconds(end - std::exchange(host_, end));
  if (policy_.watches(unrecorded_)) add(record);
}

void SimulatedMachine::add(Record record) {
  record.launches += std::exchange(unrecorded_, 0);
  record.ended = in_nanoseconds(host_);
  policy_.add(record);
  ++records_;
}

}  // namespace test
