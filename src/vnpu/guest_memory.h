#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/bytes.h"
#include "base/fd.h"
#include "vnpu/monitor.h"

namespace xdna {

/// The guest's RAM, shared with QEMU through a file. QEMU does not translate by PASID for a vfio-user
/// device, so we walk the guest's VT-d tables as the IOMMU would.
class GuestMemory {
 public:
  GuestMemory(std::string ram_path, Monitor& monitor) : ram_path_(std::move(ram_path)), monitor_(monitor) {}
  GuestMemory(const GuestMemory&) = delete;
  GuestMemory& operator=(const GuestMemory&) = delete;
  ~GuestMemory();

  /// Linux 7.2 allows SVA only if VT-d has its SMPWC bit, which QEMU lacks. This sets it in the guest's copy
  /// of the register; PCI enumeration comes after the copy is made and before it is checked.
  Result<> advertise_coherent_walks();

  /// Asks QEMU where the IOMMU's tables are. Never call it while QEMU waits for us.
  Result<> find_root_table();

  bool read(uint32_t pasid, uint64_t address, std::span<char> data);
  bool write(uint32_t pasid, uint64_t address, ByteView data);
  /// The driver's own buffers are not translated: the guest runs with iommu=pt.
  bool write_physical(uint64_t address, ByteView data);

 private:
  Result<> map();
  [[nodiscard]] std::span<char> physical(uint64_t address, size_t size) const;
  [[nodiscard]] uint64_t entry(uint64_t address) const;
  /// From `address` to the end of its page, or nothing if it is not mapped.
  [[nodiscard]] std::span<char> translate(uint32_t pasid, uint64_t address) const;

  std::string ram_path_;
  Monitor& monitor_;
  Fd file_;
  std::span<char> ram_;
  std::optional<uint64_t> root_table_;
};

}  // namespace xdna
