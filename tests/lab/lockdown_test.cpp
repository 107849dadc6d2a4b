// Lockdown lasts until the guest ends, so this has a boot of its own.
#include "lab/lab.h"

namespace xdna::test {

TEST_CASE("integrity lockdown allows recording, and confidentiality lockdown says why not", "[lockdown]") {
  REQUIRE(shell("echo integrity >/sys/kernel/security/lockdown").status == 0);
  const auto report = Recorded("scenario-client mismatch 2").finish(3);
  CHECK(report["verdict"] == "dma-mismatch");
  CHECK(report["capture"]["unprivileged"] == false);

  REQUIRE(shell("echo confidentiality >/sys/kernel/security/lockdown").status == 0);
  for (const char* command : {"daemon --folder /tmp/captures --socket /tmp/socket",
                              "record -o /tmp/locked.xtrace -- scenario-client run 1"}) {
    const Finished result = shell(fmt::format("timeout 30 xdna-trace {}", command));
    CHECK(result.status == (command[0] == 'd' ? 1 : 0));
    CHECK_CONTAINS(result.output, "confidentiality lockdown, which forbids tracing; boot with lockdown=integrity");
  }
}

}  // namespace xdna::test
