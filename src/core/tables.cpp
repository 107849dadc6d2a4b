#include "core/tables.h"

// The encodings that AIE2P keeps from AIE2. The sources are those named in aie2p.cpp and aie2.cpp.
namespace xdna::core::encoding {
namespace {

void add_shared_arithmetic(Table& table) {
  table.add({.slot = Slot::Alu, .syntax = "$d, $a, $b", .dest = r_at(10), .a = r_at(15), .b = r_at(5)},
            {
                {"add", 0x01, Opcode::Add},
                {"sub", 0x03, Opcode::Sub},
                {"adc", 0x05, Opcode::Adc},
                {"sbc", 0x07, Opcode::Sbc},
                {"and", 0x09, Opcode::And},
                {"or", 0x0B, Opcode::Or},
                {"xor", 0x0D, Opcode::Xor},
                {"eq", 0x0F, Opcode::Eq},
                {"ne", 0x11, Opcode::Ne},
                {"ge", 0x13, Opcode::Ge},
                {"lt", 0x15, Opcode::Lt},
                {"geu", 0x17, Opcode::Geu},
                {"ltu", 0x19, Opcode::Ltu},
                {"lshl", 0x1B, Opcode::Lshl},
                {"ashl", 0x1D, Opcode::Ashl},
                {"mul", 0x1F, Opcode::Mul, kMultiplyLatency},
            });
  table.add({.slot = Slot::Alu, .syntax = "$d, $a, $b", .dest = r_at(10), .a = r_at(15), .b = signed_at(3, 7)},
            {{"add", 0x6, Opcode::Add}});
  table.add(
      {.slot = Slot::Alu, .syntax = "$d, $a", .dest = one_of(kGeneralOrLc, 9, 6), .a = signed_in_two({3, 6}, {15, 5})},
      {{"movx", 0x2, Opcode::Move}});
}

void add_long_operations(Table& table, Numbering move_destinations) {
  constexpr Field kWord{.kind = FieldKind::Signed, .low = {3, 12}, .high = {22, 20}, .address = true};
  constexpr Field kTarget{.kind = FieldKind::Unsigned, .low = {17, 20}, .address = true};
  table.add({.slot = Slot::Lng}, {{"nopxm", 0x0}});
  table.add({.slot = Slot::Lng, .syntax = "$d, $a", .dest = one_of(move_destinations, 15, 7), .a = kWord},
            {{"movxm", 0x1, Opcode::Move}});
  table.add({.slot = Slot::Lng, .syntax = "$b", .b = kTarget}, {{"j", 0x2, Opcode::Jump}});
  table.add({.slot = Slot::Lng, .syntax = "$b", .dest = implied(kOnlyLr), .b = kTarget},
            {{"jl", 0x4, Opcode::Call, kLinkLatency}});
  table.add({.slot = Slot::Lng, .syntax = "$a, $b", .a = r_at(37), .b = kTarget},
            {{"jz", 0x6, Opcode::JumpIfZero}, {"jnz", 0x10006, Opcode::JumpIfNotZero}});
}

}  // namespace

void add_shared_operations(Table& table, Numbering move_destinations) {
  table.add({.slot = Slot::Nop}, {{"nop", 0x0}});
  table.add({.slot = Slot::Alu}, {{"nopx", 0x0}});
  add_shared_arithmetic(table);
  add_long_operations(table, move_destinations);
}

}  // namespace xdna::core::encoding
