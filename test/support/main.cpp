// Catch2's main, with a closing count of tests and of the reasons for skips, which `dev` adds up.

#include <catch2/catch_session.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

Catch::Counts counts;

class Tally : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  void assertionEnded(const Catch::AssertionStats& stats) override {
    if (stats.assertionResult.getResultType() == Catch::ResultWas::ExplicitSkip) {
      reason_ = std::string(stats.assertionResult.getMessage());
    }
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    if (stats.totals.testCases.skipped > 0) ++skips_[reason_];
  }

  void testRunEnded(const Catch::TestRunStats& stats) override {
    counts = stats.totals.testCases;
    for (const auto& [reason, count] : skips_) {
      std::printf("skipped %d %s\n", count, reason.c_str());
    }
    std::printf("tally %s %s %s\n", std::to_string(counts.passed).c_str(),
                std::to_string(counts.failed).c_str(), std::to_string(counts.skipped).c_str());
  }

 private:
  std::string reason_;
  std::map<std::string, int> skips_;
};

}  // namespace

CATCH_REGISTER_LISTENER(Tally)

int main(int argc, char** argv) {
  constexpr int all_skipped = 77;
  // Tests count the calls that took each path. The few that are about timing turn it on in a child.
  setenv("CAPGRAPH_SELF_TIMING", "0", 0);
  const int status = Catch::Session().run(argc, argv);
  if (counts.skipped > 0 && counts.skipped == counts.total()) return all_skipped;
  return status == 0 ? 0 : 1;
}
