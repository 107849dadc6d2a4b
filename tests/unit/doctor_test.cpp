// The set-ups that the lab cannot stage. tests/lab/doctor_test.cpp has the rest.
#include "doctor/checks.h"
#include "support/designs.h"
#include "support/harness.h"

namespace xdna::test {
namespace {

Survey good_machine() {
  Survey survey;
  survey.kernel = "7.0.0";
  survey.address = "0000:c5:00.1";
  survey.model = "17f0_11";
  survey.node = "/dev/accel/accel0";
  survey.firmware_version = "1.1.2.64";
  survey.xrt = survey.xrt_plugin = "2.21.75";
  survey.driver_version = {0, 6};
  survey.contexts = 15;
  survey.kernel_btf = survey.has_iommu = survey.driver_loaded = survey.driver_bound = survey.runner = survey.sudo =
      true;
  return survey;
}

}  // namespace

TEST_CASE("doctor finds nothing wrong with a good machine") {
  const Report report = report_on(check_machine(good_machine()));
  CHECK(report.verdict == Verdict::NoHang);
  CHECK(report.findings.empty());
  Survey legacy = good_machine();
  legacy.timeout_parameter = "timeout_in_sec";
  legacy.contexts = 31;
  CHECK(report_on(check_machine(legacy)).verdict == Verdict::NoHang);
  CHECK_CONTAINS(report_on(check_machine(legacy)).missing.at(0), "timeout_in_sec, which `sudo");
}

TEST_CASE("doctor names each problem with its fix") {
  Survey survey = good_machine();
  std::string fix;
  SECTION("no NPU") {
    survey = {};
    fix = "`replay --offline` still work";
  }
  SECTION("every context in use") {
    survey.contexts = 16;
    fix = "Close a program";
  }
  SECTION("the group was joined after logging in") {
    survey.open_error = EACCES;
    survey.node_group = "render";
    survey.joined_since_login = true;
    fix = "log in again";
  }
  SECTION("the node is root's alone") {
    survey.open_error = EACCES;
    fix = "/etc/udev/rules.d";
  }
  SECTION("SVA is refused") {
    survey.driver_version.reset();
    survey.open_error = EOPNOTSUPP;
    survey.log = "amdxdna: SVA bind device failed, ret -95\n";
    fix = "CONFIG_IOMMU_SVA";
  }
  SECTION("a kernel from before the driver") {
    survey.kernel = "6.8.0-45-generic";
    survey.firmware_files = {"npu.sbin"};
    survey.driver_loaded = survey.driver_bound = false;
    fix = "Linux 7.0 or later";
  }
  const Report report = report_on(check_machine(survey));
  CHECK(report.verdict == Verdict::SetupError);
  CHECK_CONTAINS(report.next_step, fix);
}

TEST_CASE("doctor warns of what only limits a machine") {
  Survey survey = good_machine();
  survey.firmware_version = "1.0.0.166";
  survey.driver_version = {0, 1};
  survey.timeout_ms = 0;
  survey.memlock_bytes = 2954 * kMiB;
  survey.xrt_plugin.clear();
  survey.lockdown = "confidentiality";
  const Report report = report_on(check_machine(survey));
  CHECK(report.verdict == Verdict::NoHang);
  for (const char* name : {"firmware", "driver", "timeout", "memlock", "xrt", "recording"})
    CHECK(has_finding(report, name));
}

}  // namespace xdna::test
