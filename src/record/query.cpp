#include "record/query.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <xf86drm.h>

#include <array>

#include "base/clock.h"
#include "base/fd.h"
#include "formats/array_status.h"
#include "formats/ioctl.h"

namespace xdna {
namespace {

template <typename T>
int command(const Fd& device, xdna_ioctl number, T& argument) {
  return drmCommandWriteRead(device.get(), number - DRM_COMMAND_BASE, &argument, sizeof argument);
}

uint64_t address_of(void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

void list_contexts(const Fd& device, pb::QueryAnswered& answer) {
  std::array<xdna_hwctx_entry, 64> entries{};
  xdna_get_array request{XDNA_ARRAY_CONTEXTS, sizeof(xdna_hwctx_entry), entries.size(), 0, address_of(entries.data())};
  answer.set_result(command(device, XDNA_IOCTL_GET_ARRAY, request));
  if (answer.result() != 0) return;
  // An older driver packs shorter entries.
  const ByteView packed = bytes_of(entries);
  for (size_t i = 0; i < std::min<size_t>(request.num_element, entries.size()); ++i) {
    const auto entry = load<xdna_hwctx_entry>(slice(packed, i * request.element_size, request.element_size));
    pb::ContextState& state = *answer.add_contexts();
    state.set_pid(static_cast<uint32_t>(entry.pid));
    state.set_handle(entry.context_id);
    state.set_submissions(entry.command_submissions);
    state.set_completions(entry.command_completions);
    state.set_op_index(entry.txn_op_idx);
    state.set_context_pc(entry.ctx_pc);
    state.set_fatal_type(entry.fatal_error_type);
    state.set_exception_type(entry.fatal_error_exception_type);
    state.set_exception_pc(entry.fatal_error_exception_pc);
  }
}

void read_array_status(const Fd& device, pb::QueryAnswered& answer) {
  Bytes dump(size_t{8} * kStatusColumnBytes, '\0');
  xdna_array_status status{address_of(dump.data()), low_word(dump.size()), 0};
  xdna_get_info request{XDNA_INFO_ARRAY_STATUS, sizeof status, address_of(&status)};
  answer.set_array_result(command(device, XDNA_IOCTL_GET_INFO, request));
  if (answer.array_result() != 0) return;
  answer.set_array_status(dump);
  answer.set_array_columns(status.cols_filled);
}

}  // namespace

pb::QueryAnswered query_device(uint32_t minor, bool array_status) {
  const uint64_t start_ns = now_ns();
  pb::QueryAnswered answer;
  if (const Fd device{open(fmt::format("/dev/accel/accel{}", minor).c_str(), O_RDWR | O_CLOEXEC)}) {
    list_contexts(device, answer);
    if (array_status) read_array_status(device, answer);
  } else {
    answer.set_result(-errno);
  }
  answer.set_duration_ns(now_ns() - start_ns);
  return answer;
}

}  // namespace xdna
