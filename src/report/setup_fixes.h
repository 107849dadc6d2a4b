#pragma once

// What to do about a set-up problem, whether a log or `doctor` shows it.
namespace xdna {

constexpr const char* kIommuFix =
    "Turn the IOMMU on in the BIOS, remove amd_iommu=off and iommu=off from the kernel's command line, and reboot.";
constexpr const char* kFirmwareFix = "Install or update linux-firmware (on Debian, firmware-amd-graphics), and reboot.";
constexpr const char* kMemlockFix =
    "Add `* - memlock unlimited` to /etc/security/limits.conf and log in again. A service needs LimitMEMLOCK=infinity, "
    "and Docker --ulimit memlock=-1:-1.";

}  // namespace xdna
