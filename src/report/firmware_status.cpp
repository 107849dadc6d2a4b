#include "report/firmware_status.h"

#include <fmt/format.h>

#include <map>

namespace xdna {

std::string status_text(uint32_t status) {
  // `enum aie2_msg_status`, in the driver's aie2_msg_priv.h.
  static const std::map<uint32_t, const char*> kMeanings{{0x1000001, "arithmetic saturation in the array"},
                                                         {0x1000002, "a floating-point error in the array"},
                                                         {0x1000003, "a stream error in the array"},
                                                         {0x1000004, "an access error in the array"},
                                                         {0x1000005, "a bus error in the array"},
                                                         {0x1000006, "a core's instruction error"},
                                                         {0x1000007, "an ECC error in the array"},
                                                         {0x1000008, "a lock error in the array"},
                                                         {0x1000009, "a DMA error in the array"},
                                                         {0x100000A, "a memory parity error in the array"},
                                                         {0x100000B, "a power configuration error in the array"},
                                                         {0x100000C, "an array error that could not be traced back"},
                                                         {0x2000001, "a failed self-test"},
                                                         {0x2000002, "a hash mismatch"},
                                                         {0x2000003, "no resources available"},
                                                         {0x2000004, "an invalid management parameter"},
                                                         {0x2000005, "a failure to suspend"},
                                                         {0x2000006, "busy"},
                                                         {0x2000007, "an application still active"},
                                                         {0x2000008, "an invalid buffer size"},
                                                         {0x3000001, "an application error"},
                                                         {0x3000002, "an invalid instruction"},
                                                         {0x3000003, "a PDI that would not load"},
                                                         {0x4000001, "an invalid input buffer"},
                                                         {0x4000002, "an unknown command"},
                                                         {0x4000003, "an invalid parameter"},
                                                         {0x4000006, "an invalid operation"},
                                                         {0x4000007, "a full queue of event messages"}};
  const auto found = kMeanings.find(status);
  return fmt::format("{} ({:#x})", found != kMeanings.end() ? found->second : "a status that we do not know", status);
}

}  // namespace xdna
