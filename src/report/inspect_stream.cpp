#include <fmt/compile.h>

#include <nlohmann/json.hpp>

#include "array/traffic.h"
#include "report/inspect.h"
#include "report/table.h"

namespace xdna {
namespace {

std::string descriptor_text(const Descriptor& descriptor) {
  std::string text = fmt::format(FMT_COMPILE("{} B"), descriptor.bytes());
  if (descriptor.wrap[0] != 0) {
    size_t i = 0;
    text += ", words as";
    for (; i < descriptor.wrap.size() && descriptor.wrap[i] != 0; ++i)
      text += fmt::format(FMT_COMPILE(" {} step {},"), descriptor.wrap[i], descriptor.step[i]);
    text += fmt::format(FMT_COMPILE(" then step {}"), descriptor.step[i]);
  }
  if (descriptor.iteration_wrap > 1)
    text += fmt::format(FMT_COMPILE(", {} iterations step {}"), descriptor.iteration_wrap, descriptor.iteration_step);
  if (descriptor.has_packet != 0) text += fmt::format(FMT_COMPILE(", packet {}"), descriptor.packet_id);
  if (descriptor.acquires != 0)
    text += fmt::format(FMT_COMPILE(", acquire lock {} by {}"), descriptor.acquire_lock,
                        lock_amount(descriptor.acquire_value));
  if (descriptor.release_value != 0)
    text += fmt::format(FMT_COMPILE(", release lock {} by {}"), descriptor.release_lock,
                        lock_amount(descriptor.release_value));
  if (descriptor.has_next != 0) text += fmt::format(FMT_COMPILE(", next {}"), descriptor.next);
  return descriptor.valid != 0 ? text : text + ", not valid";
}

std::string write_text(const Op& op) {
  const TileId tile = tile_of(op.address);
  const TileLayout& layout = layout_of(tile);
  const uint32_t offset = offset_of(op.address);
  const std::string value = op.mask == ~0U ? fmt::format(FMT_COMPILE("{:#x}"), op.value)
                                           : fmt::format(FMT_COMPILE("{:#x} under mask {:#x}"), op.value, op.mask);
  if (const auto channel = channel_of_control(op.address)) {
    if (offset % 8 != 4) return fmt::format(FMT_COMPILE("control  {} = {}"), short_name_of(*channel), value);
    const QueueWord word(tile, op.value & op.mask);
    return fmt::format(FMT_COMPILE("push     {} descriptor {}{}{}"), short_name_of(*channel), word.first,
                       word.runs > 1 ? fmt::format(FMT_COMPILE(", {} times"), word.runs) : "",
                       word.token ? ", with token" : "");
  }
  if (const uint32_t lock = (offset - layout.locks) / kLockStride; lock < layout.lock_count)
    return fmt::format(FMT_COMPILE("lock     {} = {}"), lock, value);
  return fmt::format(FMT_COMPILE("{} {:#x} = {}"),
                     kind_of(tile) == TileKind::Core && offset < kCoreDataEnd ? "param   " : "write   ", offset, value);
}

}  // namespace

std::string op_text(const Op& op) {
  const TileId tile = op.kind == OpKind::TokenWait ? op.channel.tile : tile_of(op.address);
  const auto descriptor = descriptor_at(op.address);
  std::string text;
  switch (op.kind) {
    case OpKind::Write: text = write_text(op); break;
    case OpKind::BlockWrite:
      text = descriptor && op.address % kDescriptorBytes == 0 && op.data.size() <= kDescriptorBytes
                 ? fmt::format(FMT_COMPILE("set      descriptor {}: {}"), *descriptor,
                               descriptor_text(decode_descriptor(kind_of(tile), load<DescriptorWords>(op.data))))
                 : fmt::format(FMT_COMPILE("write    {:#x}, {} words"), offset_of(op.address), op.data.size() / 4);
      break;
    case OpKind::Patch:
      text = fmt::format(FMT_COMPILE("patch    {} to buffer {} + {}"),
                         descriptor ? fmt::format(FMT_COMPILE("descriptor {}"), *descriptor)
                                    : fmt::format(FMT_COMPILE("{:#x}"), offset_of(op.address)),
                         op.argument, op.argument_offset);
      break;
    case OpKind::Poll:
      text = fmt::format(FMT_COMPILE("poll     {:#x} for {:#x} under mask {:#x}"), offset_of(op.address), op.value,
                         op.mask);
      break;
    case OpKind::TokenWait:
      text = fmt::format(
          FMT_COMPILE("wait     {} token{}"), short_name_of(op.channel),
          op.columns * op.rows != 1 ? fmt::format(FMT_COMPILE(", of {} x {} tiles"), op.columns, op.rows) : "");
      break;
    case OpKind::NoEffect: return fmt::format(FMT_COMPILE("op code {:#x}, with no effect on the array"), op.code);
    case OpKind::Unknown: return fmt::format(FMT_COMPILE("op code {:#x}, unknown"), op.code);
  }
  return fmt::format(FMT_COMPILE("({},{}) {}"), tile.column, tile.row, text);
}

std::string stream_text(const Txn& stream) {
  const Traffic traffic = traffic_of(stream);
  Table totals{{"channel", "bytes", "tasks", "tokens", "waits"}};
  for (const auto& [channel, used] : traffic.channels) {
    totals.push_back({name_of(channel), std::to_string(used.bytes), std::to_string(used.tasks.size()),
                      std::to_string(used.tokens), std::to_string(used.waits)});
  }
  std::string out = fmt::format(
      "Stream: TXN {}.{} for array generation {}, {} ops, {} parameter words\n\nTotals\n{}\nOps\n", stream.major,
      stream.minor, stream.generation, stream.ops.size(), traffic.parameters.size(), aligned(totals));
  for (size_t i = 0; i < stream.ops.size(); ++i)
    out += fmt::format(FMT_COMPILE("{:>7}  {}\n"), i, op_text(stream.ops[i]));
  return out;
}

Json stream_json(const Txn& stream) {
  Json out{{"kind", "stream"},
           {"version", fmt::format("{}.{}", stream.major, stream.minor)},
           {"generation", stream.generation},
           {"channels", Json::array()},
           {"ops", Json::array()}};
  for (const auto& [channel, used] : traffic_of(stream).channels) {
    out["channels"].push_back(channel_json(channel));
    out["channels"].back().update(
        {{"bytes", used.bytes}, {"tasks", used.tasks.size()}, {"tokens", used.tokens}, {"waits", used.waits}});
  }
  for (const Op& op : stream.ops) out["ops"].push_back({{"code", op.code}, {"text", op_text(op)}});
  return out;
}

}  // namespace xdna
