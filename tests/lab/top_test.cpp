#include "lab/lab.h"

namespace xdna::test {

TEST_CASE("with no daemon, top records for itself through a healthy run and a hang", "[top]") {
  Process top(fmt::format("exec {} xdna-trace top --json --interval 0.5", kAsUser));
  CHECK_CONTAINS(top.await("busy_share"), R"("in_flight":0)");
  Process healthy(fmt::format("exec {} --repeat 1000000", kHealthy));
  CHECK_CONTAINS(top.await(R"("p99_us")"), R"("incidents":[])");
  healthy.signal(SIGTERM);
  top.await(R"("contexts":[])");  // Its runner has ended with it.
  Process hung(fmt::format("exec {}", kMismatched));
  CHECK_CONTAINS(top.await("dma-mismatch in "), " ago");
  hung.finish();
}

}  // namespace xdna::test
