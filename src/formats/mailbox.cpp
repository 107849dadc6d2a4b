#include "formats/mailbox.h"

#include <fmt/format.h>

#include <map>

namespace xdna::mailbox {
namespace {

/// Null for an opcode that we do not know.
const char* name_of(uint32_t opcode) {
  if (executes(opcode)) return "execute";
  switch (opcode) {
    case kCreateContext: return "create context";
    case kDestroyContext: return "destroy context";
    case kTelemetry: return "telemetry";
    case kSyncBo: return "sync buffer";
    case kArrayStatus: return "array status";
    case kTileInfo: return "tile information";
    case kArrayVersion: return "array version";
    case kConfigureCu: return "load design";
    case kConfigureDebugBo: return "debug buffer";
    case kSuspend: return "suspend";
    case kResume: return "resume";
    case kAssignPasid: return "assign PASID";
    case kMapHeap: return "map heap";
    case kFirmwareVersion: return "firmware version";
    case kSetRuntimeConfig: return "set configuration";
    case kGetRuntimeConfig: return "get configuration";
    case kAsyncEvent: return "asynchronous event";
    case kUpdateProperty: return "update property";
    case kHealth: return "health report";
    case kAddHeap: return "add heap";
    case kRevision: return "revision";
    case kCoredump: return "coredump";
    case kTileAccess: return "tile access";
    case kSelfTest: return "self-test";
    case kStartTrace:
    case kStopTrace:
    case kTraceCategories: return "firmware trace";
    case kConfigureLog: return "firmware log";
    case kCalibrateClock: return "calibrate clock";
    case kProtocolVersion: return "protocol version";
    default: return nullptr;
  }
}

}  // namespace

bool is_management(uint32_t opcode) { return !is_for_context(opcode) && name_of(opcode) != nullptr; }

bool Filter::admits(uint32_t opcode, uint8_t channel, bool is_response) {
  const bool for_context = is_for_context(opcode);
  if (!for_context && !is_management(opcode)) return false;
  if (is_response) {
    of_contexts_[channel] = for_context;
    if (!for_context) management_ = channel;
    if (for_context && management_ == channel) management_.reset();
    return true;
  }
  if (for_context) return management_ != channel;
  return management_ ? management_ == channel : !of_contexts_[channel];
}

std::string describe(uint32_t opcode) {
  const char* name = name_of(opcode);
  return fmt::format("{} ({:#x})", name != nullptr ? name : "message", opcode);
}

std::string describe_status(uint32_t status) {
  // `enum aie2_msg_status`, in the same header as the opcodes.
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

}  // namespace xdna::mailbox
