#include "vnpu/guest_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <array>

namespace xdna {
namespace {

constexpr uint64_t kIommuRegisters = 0xFED90000, kRootTableRegister = 0x20;
constexpr uint64_t kFrameMask = 0x000FFFFFFFFFF000, kPageBytes = 4096;
constexpr uint64_t kDeviceFunction = 5 << 3;  // the slot that scripts/lab gives us

}  // namespace

GuestMemory::~GuestMemory() {
  if (!ram_.empty()) munmap(ram_.data(), ram_.size());
}

Result<> GuestMemory::map() {
  if (!ram_.empty()) return {};
  file_ = Fd(open(ram_path_.c_str(), O_RDWR | O_CLOEXEC));
  if (!file_) return fail_errno("cannot open the guest's RAM");
  const auto size = static_cast<size_t>(lseek(file_.get(), 0, SEEK_END));
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), 0);
  if (start == MAP_FAILED) return fail_errno("cannot map the guest's RAM");
  ram_ = {static_cast<char*>(start), size};
  return {};
}

Result<> GuestMemory::advertise_coherent_walks() {
  TRY(map());
  // struct intel_iommu holds the registers' address, their size, CAP and ECAP, in that order.
  constexpr std::array<uint64_t, 2> kSignature{kIommuRegisters, kPageBytes};
  constexpr unsigned kPasidBit = 40, kCoherentWalksBit = 48;
  for (off_t start = 0; (start = lseek(file_.get(), start, SEEK_DATA)) >= 0;) {
    const off_t end = lseek(file_.get(), start, SEEK_HOLE);
    const ByteView written(ram_.data(), static_cast<size_t>(end));
    for (auto at = static_cast<size_t>(start);
         (at = written.find(bytes_of(kSignature).substr(2), at)) != ByteView::npos; ++at) {
      const size_t ecap = at - 2 + 24;  // searching from a nonzero byte is far quicker
      if ((u64(written, ecap) >> kPasidBit & 1) != 0) ram_[ecap + kCoherentWalksBit / 8] |= 1;
    }
    start = end;
  }
  return {};
}

Result<> GuestMemory::find_root_table() {
  if (root_table_) return {};
  TRY(map());
  root_table_ = TRY(monitor_.read_physical(kIommuRegisters + kRootTableRegister)) & kFrameMask;
  return {};
}

std::span<char> GuestMemory::physical(uint64_t address, size_t size) const {
  // The guest has at most 2 GiB, all of it below the PCI hole.
  return address <= ram_.size() && size <= ram_.size() - address ? ram_.subspan(address, size) : std::span<char>{};
}

uint64_t GuestMemory::entry(uint64_t address) const {
  const std::span<char> bytes = physical(address, 8);
  return u64({bytes.data(), bytes.size()}, 0);
}

std::span<char> GuestMemory::translate(uint32_t pasid, uint64_t address) const {
  const auto follow = [&](uint64_t table, uint64_t offset) { return entry(table + offset) & kFrameMask; };
  const uint64_t directory = follow(follow(root_table_.value_or(0), 0), kDeviceFunction * 32);
  uint64_t table = follow(follow(directory, uint64_t{pasid} / 64 * 8), uint64_t{pasid} % 64 * 64 + 16);
  for (unsigned shift = 39; table != 0; shift -= 9) {
    constexpr uint64_t kPresent = 1, kHugePage = 0x80;
    const uint64_t found = entry(table + (address >> shift & 511) * 8);
    if ((found & kPresent) == 0) break;
    table = found & kFrameMask;
    if (shift > 12 && (found & kHugePage) == 0) continue;
    const uint64_t offset = address & ((1ULL << shift) - 1);
    return physical((table >> shift << shift) + offset, (1ULL << shift) - offset);
  }
  return {};
}

bool GuestMemory::read(uint32_t pasid, uint64_t address, std::span<char> data) {
  while (!data.empty()) {
    const std::span<char> page = translate(pasid, address);
    const size_t size = std::min(page.size(), data.size());
    if (size == 0) return false;
    std::copy_n(page.begin(), size, data.begin());
    data = data.subspan(size);
    address += size;
  }
  return true;
}

bool GuestMemory::write(uint32_t pasid, uint64_t address, ByteView data) {
  while (!data.empty()) {
    const std::span<char> page = translate(pasid, address);
    if (page.empty()) return false;
    const size_t size = data.copy(page.data(), page.size());
    data.remove_prefix(size);
    address += size;
  }
  return true;
}

bool GuestMemory::write_physical(uint64_t address, ByteView data) {
  const std::span<char> target = physical(address, data.size());
  return !target.empty() && data.copy(target.data(), target.size()) == data.size();
}

}  // namespace xdna
