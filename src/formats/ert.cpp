#include "formats/ert.h"

namespace xdna {

void read_kernel_arguments(ByteView arguments, ErtPacket& packet) {
  packet.stream_address = u64(arguments, 8);
  packet.stream_bytes = 4 * u32(arguments, 16);
  const ByteView addresses = slice(arguments, 20);
  packet.buffer_addresses.resize(addresses.size() / 8);
  for (size_t i = 0; i < packet.buffer_addresses.size(); ++i) packet.buffer_addresses[i] = u64(addresses, 8 * i);
}

Result<ErtPacket> parse_ert_packet(ByteView bytes) {
  if (bytes.size() < 8) return fail("a command packet of {} bytes is too short", bytes.size());
  const uint32_t header = u32(bytes, 0);
  bytes = bytes.substr(0, 4 + size_t{4} * bits(header, 22, 12));
  ErtPacket packet;
  packet.opcode = static_cast<ErtOpcode>(bits(header, 27, 23));
  if (packet.opcode == ErtOpcode::Chain) return packet;

  packet.cu_index = static_cast<uint32_t>(std::countr_zero(u32(bytes, 4)));
  const ByteView payload = slice(bytes, 8 + size_t{4} * bits(header, 11, 10));
  switch (packet.opcode) {
    case ErtOpcode::StartCu: read_kernel_arguments(payload, packet); return packet;
    case ErtOpcode::StartNpu:
    case ErtOpcode::Preempt:
    case ErtOpcode::PreemptElf:
      packet.stream_address = u64(payload, 0);
      packet.stream_bytes = u32(payload, packet.opcode == ErtOpcode::StartNpu ? 8 : 24);
      return packet;
    default: return fail("command {} is not one that runs a stream", name_of(packet.opcode));
  }
}

namespace {

Bytes with_header(ErtOpcode opcode, const Bytes& body) {
  return pack_words({static_cast<uint32_t>(opcode) << 23 | low_word(body.size() / 4) << 12 |
                     static_cast<uint32_t>(ErtState::New)}) +
         body;
}

}  // namespace

Bytes start_packet(ErtOpcode opcode, uint32_t stream_address, uint32_t stream_bytes,
                   const std::vector<uint64_t>& buffers) {
  if (opcode == ErtOpcode::StartNpu)
    return with_header(opcode, pack_words({1, stream_address, 0, stream_bytes, 0, 3, 0}));
  if (opcode != ErtOpcode::StartCu)
    return with_header(opcode, pack_words({1, stream_address, 0, 0, 0, 0, 0, stream_bytes, 0, 0, 0, 3, 0}));
  Bytes body = pack_words({1, 3, 0, stream_address, 0, stream_bytes / 4});
  for (const uint64_t address : buffers) body += bytes_of(address);
  return with_header(opcode, body);
}

Bytes chain_packet(uint32_t command_count) {
  return with_header(ErtOpcode::Chain, pack_words({command_count, 0, 0, 0, 0, 0}));
}

std::string name_of(ErtState state) {
  switch (state) {
    case ErtState::Unknown: return "unknown";
    case ErtState::New: return "NEW";
    case ErtState::Completed: return "COMPLETED";
    case ErtState::Error: return "ERROR";
    case ErtState::Abort: return "ABORT";
    case ErtState::Timeout: return "TIMEOUT";
  }
  return fmt::format("state {}", static_cast<int>(state));
}

std::string name_of(ErtOpcode opcode) {
  switch (opcode) {
    case ErtOpcode::StartCu: return "START_CU";
    case ErtOpcode::Chain: return "CMD_CHAIN";
    case ErtOpcode::StartNpu: return "START_NPU";
    case ErtOpcode::Preempt: return "START_NPU_PREEMPT";
    case ErtOpcode::PreemptElf: return "START_NPU_PREEMPT_ELF";
  }
  return fmt::format("opcode {}", static_cast<int>(opcode));
}

}  // namespace xdna
