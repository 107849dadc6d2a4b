#include "support/oracle.h"

#include "support/harness.h"

namespace xdna::test {

std::string aiebu_listing(const std::string& path) {
  return shell(fmt::format("aiebu-dump -m aie2txn -d '{}' | sed -n 's/^XAIE_IO_//p' | tr -s ' '", path)).output;
}

std::string listing_as_aiebu(const Txn& stream) {
  std::string out;
  for (const Op& op : stream.ops) {
    if (op.kind == OpKind::BlockWrite) {
      out += fmt::format("BLOCKWRITE @{:#x}, [{}]\n", op.address, op.data.size() / 4);
      for (size_t i = 0; i < op.data.size() / 4; ++i)
        out += fmt::format("BLOCKWRITE.{} {:#x}\n", i, u32(op.data, 4 * i));
    } else if (op.kind == OpKind::Patch) {
      out += fmt::format("CUSTOM_OP_DDR_PATCH @{:#x}, #{}, +{:#x}\n", op.address, op.argument, op.argument_offset);
    } else if (op.kind == OpKind::TokenWait) {
      out += fmt::format("CUSTOM_OP_TCT R[{}]+{}, C[{}]+{}, #DMA_{}, {}\n", op.channel.tile.row, op.rows,
                         op.channel.tile.column, op.columns, op.channel.direction == Direction::S2mm ? "S2MM" : "MM2S",
                         op.channel.index);
    } else if (op.kind == OpKind::Write && op.code == 0) {
      out += fmt::format("WRITE @{:#x}, {:#x}\n", op.address, op.value);
    } else {
      out += fmt::format("{} @{:#x}, {:#x}(), {:#x}\n", op.kind == OpKind::Write ? "MASKWRITE" : "MASKPOLL", op.address,
                         op.mask, op.value);
    }
  }
  return out;
}

}  // namespace xdna::test
