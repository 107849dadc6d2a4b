#include "formats/mailbox.h"

#include <fmt/core.h>

namespace xdna::mailbox {
namespace {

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
    default: return "message";
  }
}

}  // namespace

std::string describe(uint32_t opcode) { return fmt::format("{} ({:#x})", name_of(opcode), opcode); }

}  // namespace xdna::mailbox
