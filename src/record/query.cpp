#include "record/query.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <xf86drm.h>

#include <array>
#include <memory>

#include "array/registers.h"
#include "base/clock.h"
#include "base/file.h"
#include "formats/array_status.h"
#include "formats/ioctl.h"
#include "record/identity.h"
#include "record/machine.h"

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

/// AMD's DKMS driver advertises a feature by its minor version. The kernel's own counts its versions apart.
bool advertises(const Fd& device, int minor_version) {
  const std::unique_ptr<drmVersion, decltype(&drmFreeVersion)> version(drmGetVersion(device.get()), drmFreeVersion);
  return version && version->version_major == 0 && version->version_minor >= minor_version && driver_is_out_of_tree();
}
constexpr int kCoredumpVersion = 11, kTileReadVersion = 13;

/// Reads each DMA channel's status register into the layout of the firmware's dump. False if it cannot.
bool read_tiles(const Fd& device, std::pair<uint32_t, uint32_t> context, pb::QueryAnswered& answer) {
  Bytes dump(size_t{kColumns} * kStatusColumnBytes, '\0');
  for (uint8_t column = 0; column < kColumns; ++column) {
    for (uint8_t row = 0; row < kRows; ++row) {
      for (uint8_t i = 0; i < 2 * layout_of({column, row}).channels; ++i) {
        const ChannelId channel{{column, row}, static_cast<Direction>(i % 2), static_cast<uint8_t>(i / 2)};
        xdna_tile_access access{context.first, context.second, column, row, offset_of(status_register(channel)), 4, 0};
        xdna_get_array request{XDNA_ARRAY_TILE_READ, sizeof access, 1, 0, address_of(&access)};
        // The first column that the context does not have ends the dump.
        if (command(device, XDNA_IOCTL_GET_ARRAY, request) != 0) return column != 0 && row == 0 && i == 0;
        store<uint32_t>(dump, status_offset(channel), low_word(access.pid));  // the answer overwrites the request
      }
    }
    answer.set_array_result(0);
    answer.set_array_status(dump);
    answer.set_array_columns((2U << column) - 1);
    answer.mutable_array_context()->set_pid(context.first);
    answer.mutable_array_context()->set_handle(context.second);
  }
  return true;
}

void save_coredump(const Fd& device, std::pair<uint32_t, uint32_t> context, const std::string& path) {
  Bytes dump(bytes_of(xdna_tile_access{context.first, context.second, 0, 0, 0, 0, 0}));
  xdna_get_array request{XDNA_ARRAY_COREDUMP, low_word(dump.size()), 1, 0, address_of(dump.data())};
  // The driver gives the dump's size only when it does not fit.
  if (command(device, XDNA_IOCTL_GET_ARRAY, request) != -ENOSPC) return;
  dump.resize(request.element_size);
  request.buffer = address_of(dump.data());
  if (command(device, XDNA_IOCTL_GET_ARRAY, request) != 0) return;
  if (const auto file = create_as_invoking_user(path)) std::ignore = write_all(file->get(), dump);
}

}  // namespace

pb::QueryAnswered query_device(const QueryRequest& request) {
  const uint64_t start_ns = now_ns();
  pb::QueryAnswered answer;
  if (const Fd device{open(fmt::format("/dev/accel/accel{}", request.minor).c_str(), O_RDWR | O_CLOEXEC)}) {
    list_contexts(device, answer);
    if (request.array_status &&
        !(request.context && advertises(device, kTileReadVersion) && read_tiles(device, *request.context, answer))) {
      answer.clear_array_context();
      answer.clear_array_status();
      read_array_status(device, answer);
    }
    if (request.context && !request.coredump.empty() && advertises(device, kCoredumpVersion))
      save_coredump(device, *request.context, request.coredump);
  } else {
    answer.set_result(-errno);
  }
  answer.set_duration_ns(now_ns() - start_ns);
  return answer;
}

}  // namespace xdna
