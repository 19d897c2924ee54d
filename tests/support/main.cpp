// Catch2's own main exits with the number of failed assertions, and with 4 for a skip, so ctest
// would take a test with four failures for a skipped one.

#include <cstdio>
#include <cstdlib>
#include <string>

#include <catch2/catch_session.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>

namespace {

constexpr int exit_skipped = 77;

Catch::Totals run_totals;

class OutcomeListener : public Catch::EventListenerBase {
 public:
  using EventListenerBase::EventListenerBase;

  /// Prints the reason for a skip as Python's unittest does, which is what tools/skips.py reads.
  void assertionEnded(const Catch::AssertionStats& stats) override {
    if (stats.assertionResult.getResultType() != Catch::ResultWas::ExplicitSkip) return;
    const std::string reason{stats.assertionResult.getMessage()};
    std::printf("skipped '%s'\n", reason.substr(0, reason.find('\n')).c_str());
  }

  void testRunEnded(const Catch::TestRunStats& stats) override { run_totals = stats.totals; }
};

}  // namespace

CATCH_REGISTER_LISTENER(OutcomeListener)

int main(int argc, char** argv) {
  const int status = Catch::Session().run(argc, argv);
  const Catch::Counts& cases = run_totals.testCases;
  if (run_totals.assertions.failed != 0 || cases.failed != 0) return EXIT_FAILURE;
  if (cases.skipped != 0 && cases.skipped == cases.total()) return exit_skipped;
  return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
