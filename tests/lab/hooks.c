// A module for the lab's guest that does what QEMU cannot be made to: have the kernel report an IOMMU fault for the
// NPU, stop one of the driver's schedulers, and flush wide ranges from the IOMMU. Not every lab kernel has headers, so
// it declares what it uses; scripts/lib/boot reads MODULE_BYTES and VERMAGIC from that kernel's amdxdna.ko.

extern char pci_bus_type[];
void* bus_find_device(const void* bus, void* start, const void* data, int (*match)(void*, const void*));
int device_match_name(void* device, const void* name);
void put_device(void* device);
void* iommu_get_domain_for_dev(void* device);
int report_iommu_fault(void* domain, void* device, unsigned long address, int write);
void drm_sched_wqueue_stop(void* scheduler);
void drm_sched_wqueue_start(void* scheduler);
unsigned long simple_strtoul(const char* text, char** end, unsigned base);
int register_kprobe(void* probe);

// QEMU refuses to flush over 2^18 pages of a process, as the kernel asks for any range that crosses a GiB boundary,
// and the kernel then spins for 10 s. So each such descriptor (Linux's drivers/iommu/intel/iommu.h) is changed to
// flush the whole process. The registers are those of qi_submit_sync(iommu, descriptors, count, options).
static int widen_flushes(void* probe, const unsigned long* registers) {
  enum { kCountAt = 12, kDescriptorsAt = 13 };  // dx and si, in struct pt_regs
  enum { kKindMask = 0x3F, kPagesOfProcess = 0x36, kWholeProcess = 0x26, kOrderMask = 0x3F, kMaxOrder = 18 };
  unsigned long(*descriptors)[4] = (void*)registers[kDescriptorsAt];
  for (unsigned i = 0; i < (unsigned)registers[kCountAt]; ++i) {
    unsigned long* words = descriptors[i];
    if ((words[0] & kKindMask) != kPagesOfProcess || (words[1] & kOrderMask) <= kMaxOrder) continue;
    words[0] ^= kPagesOfProcess ^ kWholeProcess;
    words[1] = 0;
  }
  return 0;
}

// The start of struct kprobe, and room for the rest.
static struct {
  void* links_and_address[6];
  const char* symbol;
  unsigned offset;
  int (*before)(void*, const unsigned long*);
  void* rest[24];
} flush_probe = {.symbol = "qi_submit_sync", .before = widen_flushes};

// Takes "r ADDRESS" or "w ADDRESS" for a fault, "h SCHEDULER" or "g SCHEDULER" to hold one or let it go, and "f" to
// mend flushes from then on.
static int obey(const char* line, const void* parameter) {
  if (line[0] == 'f') return register_kprobe(&flush_probe);
  const unsigned long number = simple_strtoul(line + 2, 0, 16);
  if (line[0] == 'h' || line[0] == 'g') {
    (line[0] == 'h' ? drm_sched_wqueue_stop : drm_sched_wqueue_start)((void*)number);
    return 0;
  }
  void* device = bus_find_device(pci_bus_type, 0, "0000:00:05.0", device_match_name);
  report_iommu_fault(iommu_get_domain_for_dev(device), device, number, line[0] == 'w');
  put_device(device);
  return 0;
}

#define IN(name, alignment) __attribute__((used, section(name), aligned(alignment)))

IN(".gnu.linkonce.this_module", 64) struct {
  long state, list[2];
  char name[MODULE_BYTES - 24];
} __this_module = {.name = "lab_hooks"};

IN(".modinfo", 1) static const char about[] = "license=GPL\0name=lab_hooks\0retpoline=Y\0vermagic=" VERMAGIC;

static const struct {
  unsigned flags;
  int (*set)(const char*, const void*);
  void* rest[4];
} operations = {.set = obey};

IN("__param", 8) static const struct {
  const char* name;
  const void *module, *operations;
  unsigned short permissions;
  signed char level;
  void* argument;
} parameter = {"do", &__this_module, &operations, 0200, -1, 0};
