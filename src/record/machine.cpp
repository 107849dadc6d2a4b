#include "record/machine.h"

#include <sys/utsname.h>

#include <filesystem>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

namespace xdna {
namespace {

std::string device_folder(uint32_t minor) { return fmt::format("/sys/class/accel/accel{}/device/", minor); }

bool exists(const char* path) { return access(path, F_OK) == 0; }

std::string driver_of(uint32_t minor) {
  std::error_code absent;
  return std::filesystem::read_symlink(device_folder(minor) + "driver", absent).filename();
}

}  // namespace

uint64_t foreign_minors() {
  uint64_t minors = 0;
  for (uint32_t minor = 0; minor < 64; ++minor) {
    if (const std::string driver = driver_of(minor); !driver.empty() && driver != "amdxdna") minors |= 1ULL << minor;
  }
  return minors;
}

Result<std::vector<uint32_t>> npu_minors() {
  std::vector<uint32_t> minors;
  for (uint32_t minor = 0; minor < 64; ++minor) {
    if (driver_of(minor) == "amdxdna") minors.push_back(minor);
  }
  if (!minors.empty()) return minors;
  if (exists("/sys/module/amdxdna")) {
    return fail("the amdxdna driver is loaded but drives no NPU; `sudo dmesg | grep amdxdna` says why");
  }
  return fail(
      "no NPU to record: the amdxdna driver is not loaded. Run `sudo modprobe amdxdna` (Linux 6.14 or later), "
      "or try scripts/demo, which needs no NPU");
}

bool driver_is_out_of_tree() { return read_attribute("/sys/module/amdxdna/taint").find('O') != std::string::npos; }

std::string lockdown_mode() {
  const std::string modes = read_attribute("/sys/kernel/security/lockdown");
  const size_t open = modes.find('[');
  return open != std::string::npos ? modes.substr(open + 1, modes.find(']') - open - 1) : "";
}

pb::Header describe_machine(uint32_t minor) {
  pb::Header header;
  header.set_tool_version(XDNA_VERSION);
  header.set_monotonic_ns(now_ns(CLOCK_MONOTONIC));
  header.set_boottime_ns(now_ns());
  header.set_realtime_ns(now_ns(CLOCK_REALTIME));
  pb::Machine& machine = *header.mutable_machine();
  if (utsname system{}; uname(&system) == 0) machine.set_kernel(system.release);
  machine.set_device(read_attribute(device_folder(minor) + "vbnv"));
  machine.set_firmware(read_attribute(device_folder(minor) + "fw_version"));
  machine.set_virtual_npu(read_attribute("/sys/class/dmi/id/product_name") == "xdna-trace-lab");
  machine.set_module_btf(exists("/sys/kernel/btf/amdxdna"));
  for (const auto& [name, unit_ms] : {std::pair("timeout_in_sec", 1000U), std::pair("tdr_timeout_ms", 1U)}) {
    const std::string path = fmt::format("/sys/module/amdxdna/parameters/{}", name);
    if (exists(path.c_str())) machine.set_timeout_parameter(name);
    // Only root may read the value.
    if (const auto value = parse_number(read_attribute(path))) machine.set_timeout_ms(low_word(*value * unit_ms));
  }
  return header;
}

}  // namespace xdna
