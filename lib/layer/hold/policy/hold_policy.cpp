#include "layer/hold/policy/hold_policy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace capgraph::detail {
namespace {

using namespace std::chrono_literals;
using Duration = Record::Duration;

// What a quick host takes for each. On a slower one, holding gains more than the bound assumes.
constexpr Duration plain_launch = 2'000ns;
constexpr Duration held_launch = 100ns;
constexpr Duration held_segment = 400ns;
/// What holding can add to a thread's start and end. Most of it is the driver's and the system's,
/// so no record shows it.
constexpr Duration holding_thread = 50us;
constexpr std::size_t short_graph = 8;
/// A long graph's launch that takes longer has met a full queue, as plain launches would have.
constexpr Duration longest_graph_launch = 30us;
/// What a graph saves on the GPU.
constexpr Duration gap_between_kernels = 1us;

// A program that does less than either would not win back its first graph.
constexpr std::size_t launches_to_warm_up = 192;
constexpr std::size_t waits_to_warm_up = 3;

constexpr Duration long_rest = 250us;
constexpr Duration shortest_window = 300us;
constexpr Duration long_window = 1ms;
constexpr std::size_t waits_in_short_window = 3;
constexpr Duration longest_pass = 25ms;
constexpr int most_learning_windows = 4;

constexpr int negligible_share = 100;
constexpr Duration enough_doubt = 300us;
constexpr Duration most_doubt = 2 * enough_doubt;

/// A probe comes within this, so that a loop whose habits change is followed, unless the probes
/// would then cost more than a negligible share.
constexpr Duration usual_rest = 100ms;
constexpr Duration longest_rest = 1s;
/// These may turn out to be another loop's, which gains. It would make them in 10 to 40 ms.
constexpr long most_unwatched_launches = 2048;

/// What its steps would have taken the host as plain launches.
Duration plain_cost_of(const Record& record) {
  if (!record.in_graph) return record.launching;
  // Launching a short graph takes about as long as one plain launch does under the same conditions,
  // such as a slow host, or threads that contend for the driver. A long one tells less.
  Duration each = std::max(plain_launch, record.launching * 3 / 4);
  if (record.steps > short_graph) each = std::min(each, plain_launch * 3 / 2);
  return static_cast<long>(record.steps) * each;
}

}  // namespace

void HoldPolicy::end_warm_up() noexcept {
  if (stage_ != Stage::warming_up) return;
  stage_ = Stage::settled;
  window_ = {};
}

void HoldPolicy::note_thread_end() noexcept {
  if (holds()) window_.loss += holding_thread;
}

void HoldPolicy::begin_pass(const Record& record) noexcept {
  // A long rest after a wait is the same in both ways, and would drown the difference between them.
  const Duration rest =
      record.ended - record.sending() - record.gathering - record.preparing - last_wait_;
  if (record.ended == 0ns || record.is_wait || last_wait_ == 0ns || rest < long_rest) return;
  last_wait_ += rest;
  if (window_.start != 0ns) window_.start += rest;
}

void HoldPolicy::add(const Record& record) noexcept {
  if (launches_in_pass_ == 0 && record.launches > 0) begin_pass(record);
  window_.launches += record.launches;
  launches_in_pass_ += record.launches;
  untimed_launches_ = record.ended == 0ns ? untimed_launches_ + record.launches : 0;
  window_.length -= record.building;
  if (!holds()) last_send_ = {};
  window_.learning |= record.built || record.is_new;
  if (record.steps > 0) add_send(record);
  // A wait that follows another ends no pass.
  const bool at_wait = record.is_wait && launches_in_pass_ > 0;
  if (at_wait) add_wait(record);

  if (stage_ == Stage::warming_up) {
    if (window_.launches >= launches_to_warm_up || window_.waits >= waits_to_warm_up) end_warm_up();
    return;
  }
  unwatched_launches_ -= std::min(unwatched_launches_, record.launches);
  if (!watches(0) || record.ended == Duration::zero() || record.is_wait != at_wait) return;
  if (window_.start == Duration::zero()) {
    window_ = {record.ended};
  } else if (ends_window(record.ended, at_wait)) {
    end_window(record.ended, at_wait);
  }
}

void HoldPolicy::add_send(const Record& record) noexcept {
  const auto steps = static_cast<long>(record.steps);
  const bool may_block = record.in_graph && record.steps > short_graph;
  const Duration sending =
      record.patching +
      (may_block ? std::min(record.launching, longest_graph_launch) : record.launching);
  const Duration plain = plain_cost_of(record);
  // What a stream's first use costs says nothing of the loop.
  const Duration preparing =
      record.is_new ? std::min(record.preparing, longest_graph_launch) : record.preparing;
  const Duration before_sending = preparing + record.gathering;
  const Duration saved = plain - preparing - (steps * held_launch) - held_segment -
                         std::max(sending - record.spared, 0ns);
  const Duration late =
      before_sending + (record.in_graph ? sending - (plain / steps) : held_segment);
  if (record.overdue) {
    // The host may be polling memory, so no wait need show what this cost.
    window_.loss += record.gathering;
    window_.overdue = true;
  } else {
    delay_ = std::max(delay_, late - lead_);
    gathering_delay_ = std::max(gathering_delay_, before_sending - certain_lead());
  }
  lead_ += saved;
  window_.far_ahead |= record.far_ahead;
  window_.in_graphs += record.in_graph ? record.steps : 0;

  // So may it be in a shorter pause. If it is, that hides what it saved, and shows the delay.
  const Duration pause = record.ended - record.sending() - before_sending - last_send_.ended;
  if (last_send_.ended != 0ns) {
    window_.polling += std::clamp(pause, 0ns, std::max(last_send_.saved + last_send_.late, 0ns));
  }
  last_send_ = {record.ended, saved, late};
}

void HoldPolicy::add_wait(const Record& record) noexcept {
  // With plain launches the host would have come later by its lead, and the GPU would have finished
  // sooner by the delay at most.
  window_.loss += std::min(record.blocked - lead_, delay_);
  window_.idling += std::min(record.blocked - lead_, gathering_delay_);
  ++window_.waits;
  lead_ = delay_ = gathering_delay_ = {};
  last_send_ = {};
  launches_in_pass_ = 0;
  const Duration pass = record.ended - std::exchange(last_wait_, record.ended);
  // A long window hides a loss for long. So windows grow only for passes that they can span, and
  // not for one alone.
  const Duration spanned = pass <= 2 * longest_pass ? std::min(pass, longest_pass) : 0ns;
  const Duration before = std::exchange(last_pass_, spanned);
  pass_length_ =
      std::max(std::min(spanned, 4 * std::max(before, long_window)), pass_length_ * 3 / 4);
}

bool HoldPolicy::ends_window(Duration now, bool at_wait) const noexcept {
  const Duration length = now - window_.start;
  if (at_wait) {
    return length >= long_window ||
           (length >= shortest_window && window_.waits >= waits_in_short_window);
  }
  // A loss that is plain already needn't wait for the end of a pass, which may never come.
  const Duration loss = window_.loss - lead_;
  if (-lead_ > enough_doubt || (loss > most_doubt && 2 * loss > length)) return true;
  if (stage_ == Stage::probing && prefers_holding_ && reference_.waits == 0) {
    return length >= shortest_window;
  }
  return now - std::max(window_.start, last_wait_) >= std::max(long_window, 2 * pass_length_);
}

void HoldPolicy::end_window(Duration now, bool at_wait) noexcept {
  Window ended = std::exchange(window_, {now});
  ended.length += now - ended.start;
  if (!at_wait) {
    ended.loss += (ended.waits == 0 ? ended.polling : 0ns) - lead_;
    delay_ = std::max(delay_ - lead_, Duration::zero());
    gathering_delay_ = std::max(gathering_delay_ - certain_lead(), Duration::zero());
    lead_ = {};
    pass_length_ /= 2;
  }
  if (at_wait) launch_share_.add(ended.launches, ended.waits, ended.length);
  // The GPU has work to spare, so nothing is late, and the host's pace says nothing.
  if (ended.far_ahead && holds()) return settle(true, 0ns, now);
  // Nor does a gain that is certain need a comparison.
  if (holds() && !prefers_holding_ && !ended.learning && -ended.loss * 10 > ended.length) {
    return settle(true, 0ns, now);
  }
  // Only graphs can gain. Launches that go one by one lose more than their records show.
  const bool lacks_graphs = ended.in_graphs * 4 < ended.launches;
  if (holds()) {
    const bool may_gain =
        !lacks_graphs || (ended.learning && learning_windows_ < most_learning_windows);
    const Duration loss = !may_gain ? std::max(ended.loss, ended.length / 6) : ended.loss;
    doubt_ = std::clamp(doubt_ + loss - (ended.length / negligible_share), 0ns, most_doubt);
  }
  learning_windows_ = ended.learning ? std::min(learning_windows_ + 1, most_learning_windows) : 0;
  const bool is_excused =
      ended.learning && learning_windows_ < most_learning_windows && doubt_ < most_doubt;
  if (holds() && (!prefers_holding_ || doubt_ > enough_doubt) &&
      (is_plain_loss(ended) || (lacks_graphs && !is_excused))) {
    return settle(false, std::max(ended.loss, doubt_), now);
  }
  if (is_excused) return;
  if (ended.launches == 0 || ended.length <= Duration::zero()) return;
  stage_ == Stage::probing ? judge(ended, now) : consider_probe(ended, now);
}

void HoldPolicy::consider_probe(const Window& ended, Duration now) noexcept {
  if (std::exchange(follows_unwatched_, false)) {
    rest_ -= std::min(ended.length, previous_.length);
    return;
  }
  // A window in which the program did something else is no fair sample, and no rest either.
  const Window before = std::exchange(previous_, ended);
  const bool is_typical = ended.length.count() * static_cast<long>(before.launches) <=
                          3 * before.length.count() * static_cast<long>(ended.launches);
  if (!is_typical) return;
  // What was found of one loop says little of another.
  const Duration pace = ended.length / static_cast<long>(ended.launches);
  if (settled_pace_ == 0ns) settled_pace_ = pace;
  const bool is_other_loop = std::max(pace, settled_pace_) > std::min(pace, settled_pace_) * 3 / 2;
  rest_ -= ended.length * (is_other_loop ? 4 : 1);
  windows_until_probe_ = std::max(windows_until_probe_ - 1, 0);
  const bool is_unclear = !prefers_holding_ || doubt_ > enough_doubt;
  if (contradicted_ || (is_unclear && rest_ <= 0ns && windows_until_probe_ == 0)) {
    reference_ = ended;
    probe_start_ = now;
    stage_ = Stage::probing;
  } else if (!prefers_holding_ && !is_other_loop) {
    stop_watching(ended);
  }
}

void HoldPolicy::stop_watching(const Window& typical) noexcept {
  // It is for half of the rest at most, so that the windows before a probe are whole ones.
  const long windows = std::min(rest_ / 2 / typical.length,
                                most_unwatched_launches / static_cast<long>(typical.launches));
  if (windows < 2) return;
  unwatched_launches_ = static_cast<std::size_t>(windows) * typical.launches;
  rest_ -= windows * typical.length;
  windows_until_probe_ = std::max(windows_until_probe_ - static_cast<int>(windows), 0);
  follows_unwatched_ = true;
  window_ = {};
  last_wait_ = {};
}

bool HoldPolicy::is_plain_loss(const Window& held) noexcept {
  // Without waits, windows begin anywhere in a pass, and can't be compared.
  if (held.waits == 0) return held.overdue && held.loss > Duration::zero();
  // A host that waits for the GPU in any case can gain only the gaps between its kernels.
  return held.idling > static_cast<long>(held.launches) * 2 * gap_between_kernels +
                           static_cast<long>(held.waits) * 5us;
}

void HoldPolicy::judge(const Window& probe, Duration now) noexcept {
  // Some loops take a time for each launch, and some for each pass. So both count as work.
  const double share = launch_share_.estimate();
  const auto launches = static_cast<double>(probe.launches + reference_.launches);
  const auto waits = static_cast<double>(std::max<std::size_t>(probe.waits + reference_.waits, 1));
  const auto work_of = [&](const Window& window) {
    return (share * static_cast<double>(window.launches) / launches) +
           ((1 - share) * static_cast<double>(window.waits) / waits);
  };
  const double probe_pace = static_cast<double>(probe.length.count()) / work_of(probe);
  const double usual_pace = static_cast<double>(reference_.length.count()) / work_of(reference_);
  // A tie goes to holding, whose first window after a rest is its worst.
  const bool probe_wins =
      probe_pace < usual_pace * (prefers_holding_ ? 1 - (1.0 / negligible_share) : 1);
  if (probe_wins && !std::exchange(contradicted_, true)) {
    stage_ = Stage::settled;
    return;
  }
  // The next probe is likely to cost what the loser's window did.
  const Duration cost(static_cast<long>(std::abs(probe_pace - usual_pace) *
                                        work_of(probe_wins ? reference_ : probe)));
  // Noise can win twice, so a comparison is soon made again until it has been confirmed.
  const int haste = probe_wins ? 16 : (confirmations_ == 0 ? 4 : 1);
  settle(prefers_holding_ != probe_wins, std::min(cost, 4 * reference_.length) / haste, now);
}

void HoldPolicy::settle(bool holding, Duration probe_cost, Duration now) noexcept {
  // The records don't show all that a probe costs, so probes also take up a small share of the
  // time.
  const Duration probed = stage_ == Stage::probing ? now - probe_start_ : 0ns;
  confirmations_ = holding == prefers_holding_ ? std::min(confirmations_ + 1, 2) : 0;
  prefers_holding_ = holding;
  stage_ = Stage::settled;
  doubt_ = settled_pace_ = {};
  contradicted_ = false;
  const Duration repaid = probe_cost * negligible_share;
  const Duration rest =
      std::min(std::max(repaid, probed * 20) * (1 << confirmations_), std::max(usual_rest, repaid));
  rest_ = std::min(rest, longest_rest);
  windows_until_probe_ = 4 << confirmations_;
}

}  // namespace capgraph::detail
