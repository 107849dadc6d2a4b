// Has the guest's kernel report each address that the virtual NPU could not translate, as an IOMMU would.
#include <fcntl.h>

#include <optional>

#include "base/file.h"

int main() {
  using namespace xdna;
  constexpr off_t kLastFault = 0xC00;
  const Fd space(open("/sys/bus/pci/devices/0000:00:05.0/config", O_RDONLY | O_CLOEXEC));
  std::optional<uint32_t> count;
  for (Bytes fault(16, '\0'); pread(space.get(), fault.data(), fault.size(), kLastFault) > 0; usleep(50'000)) {
    if (count && count != u32(fault, 0) &&
        !write_file("/sys/module/lab_hooks/parameters/do",
                    fmt::format("{} {:x}", u32(fault, 4) != 0 ? 'w' : 'r', u64(fault, 8)))) {
      break;
    }
    count = u32(fault, 0);
  }
  return 1;
}
