#include "record/machine.h"

#include <sys/utsname.h>

#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace xdna {
namespace {

std::string device_folder(uint32_t minor) { return fmt::format("/sys/class/accel/accel{}/device/", minor); }

bool exists(const char* path) { return access(path, F_OK) == 0; }

}  // namespace

Result<std::vector<uint32_t>> npu_minors() {
  std::vector<uint32_t> minors;
  for (uint32_t minor = 0; minor < 64; ++minor) {
    std::error_code absent;
    if (std::filesystem::read_symlink(device_folder(minor) + "driver", absent).filename() == "amdxdna") {
      minors.push_back(minor);
    }
  }
  if (!minors.empty()) return minors;
  if (exists("/sys/module/amdxdna")) {
    return fail("the amdxdna driver is loaded but drives no NPU; `sudo dmesg | grep amdxdna` says why");
  }
  return fail(
      "no NPU to record: the amdxdna driver is not loaded. Run `sudo modprobe amdxdna` (Linux 6.14 or later), "
      "or try scripts/demo, which needs no NPU");
}

pb::Machine describe_machine(uint32_t minor) {
  pb::Machine machine;
  if (utsname system{}; uname(&system) == 0) machine.set_kernel(system.release);
  machine.set_device(read_attribute(device_folder(minor) + "vbnv"));
  machine.set_firmware(read_attribute(device_folder(minor) + "fw_version"));
  machine.set_virtual_npu(read_attribute("/sys/class/dmi/id/product_name") == "xdna-trace-lab");
  machine.set_module_btf(exists("/sys/kernel/btf/amdxdna"));
  if (const auto ms = parse_number(read_attribute("/sys/module/amdxdna/parameters/tdr_timeout_ms"))) {
    machine.set_timeout_ms(low_word(*ms));
  } else if (const auto seconds = parse_number(read_attribute("/sys/module/amdxdna/parameters/timeout_in_sec"))) {
    machine.set_timeout_ms(low_word(*seconds * 1000));
  }
  return machine;
}

}  // namespace xdna
