#include "lab/lab.h"

#include <csignal>
#include <cstdlib>

#include "timeline/load.h"

namespace xdna::test {

bool slow_timeout() {
  const char* profile = std::getenv("XDNA_LAB_PROFILE");
  return profile != nullptr && (std::string_view(profile) == "6.18" || std::string_view(profile) == "7.0-like");
}

nlohmann::json replay(const std::string& capture, const std::string& options) {
  const std::string output =
      shell(fmt::format("xdna-trace replay --json --yes --timeout 2.5 {} {}", options, capture)).output;
  INFO(output);
  REQUIRE(output.starts_with('{'));
  UNSCOPED_INFO(output);
  return nlohmann::json::parse(output);
}

Recorded::Recorded(const std::string& command, const std::string& faults, const std::string& options)
    : faults_(faults) {
  if (std::getenv("XDNA_LAB_PROFILE") == nullptr) FAIL("these tests run in the lab's guest: use scripts/test");
  if (!faults.empty()) REQUIRE(shell("lab-fault " + faults).status == 0);
  process_ = std::make_unique<Process>(
      fmt::format("exec xdna-trace record --json -o {} {} -- {}", capture(), options, command));
}

Recorded::~Recorded() {
  process_.reset();
  // NOLINTNEXTLINE(cert-env33-c): a destructor cannot use the assertions in shell()
  if (!faults_.empty() && std::system(slow_timeout() ? "lab-fault none" : "lab-fault none && lab-reset") != 0)
    std::abort();
}

nlohmann::json Recorded::live(const std::string& verdict, int seconds) {
  const std::string line = process_->await(R"({"verdict":")" + verdict, seconds);
  UNSCOPED_INFO(line);
  return nlohmann::json::parse(line.substr(line.find('{')));
}

nlohmann::json Recorded::interrupt() {
  sleep(1);  // for the recorder's query, which follows its report
  process_->signal(SIGINT);
  sleep(1);
  process_->signal(SIGINT);  // in case it waits for a job that outlives the command
  return finish(128 + SIGINT);
}

nlohmann::json Recorded::finish(int expected_status) {
  const int status = process_->finish();
  INFO(process_->output());
  REQUIRE(status == expected_status);
  return diagnose();
}

nlohmann::json Recorded::diagnose() {
  const std::string output = shell("xdna-trace diagnose --json " + capture()).output;
  UNSCOPED_INFO(output);
  return nlohmann::json::parse(output);
}

Timeline Recorded::timeline() const { return must(load_timeline(capture())); }

}  // namespace xdna::test
