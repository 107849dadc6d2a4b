// A module for the lab's guest that does what QEMU cannot be made to: have the kernel report an IOMMU fault for
// the NPU, and stop one of the driver's schedulers. Not every lab kernel has headers, so it declares what it uses;
// scripts/lib/boot reads MODULE_BYTES and VERMAGIC from that kernel's amdxdna.ko.

extern char pci_bus_type[];
void* bus_find_device(const void* bus, void* start, const void* data, int (*match)(void*, const void*));
int device_match_name(void* device, const void* name);
void put_device(void* device);
void* iommu_get_domain_for_dev(void* device);
int report_iommu_fault(void* domain, void* device, unsigned long address, int write);
void drm_sched_wqueue_stop(void* scheduler);
void drm_sched_wqueue_start(void* scheduler);
unsigned long simple_strtoul(const char* text, char** end, unsigned base);

// Takes "r ADDRESS" or "w ADDRESS" for a fault, and "h SCHEDULER" or "g SCHEDULER" to hold one or let it go.
static int obey(const char* line, const void* parameter) {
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
