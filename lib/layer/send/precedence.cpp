#include "layer/send/precedence.hpp"

#include "common/record.hpp"

#include <thread>

namespace capgraph::detail {
namespace {

/// A call that takes longer is stuck behind something else, which may be waiting for a launch.
constexpr std::chrono::milliseconds longest_claim{1};

std::atomic<Record::Duration> claimed_until{};

}  // namespace

Precedence::Precedence() noexcept {
  claimed_until = read_clock() + longest_claim;
  ++claims;
}

void Precedence::wait_for_claims() noexcept {
  // The shortest sleep is longer than most claims.
  const Record::Duration deadline = claimed_until;
  while (claims != 0 && read_clock() < deadline) std::this_thread::yield();
}

}  // namespace capgraph::detail
