#include "core/disassembler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/encoding.h"

namespace xdna::core {
namespace {

std::string disassemble_field(const encoding::Field& field, uint64_t word) {
  if (const auto named = field.register_in(word)) return named->name();
  const int32_t value = field.constant_in(word);
  if (field.address && value >= 0) return fmt::format("#{:#x}", value);
  return fmt::format("#{}", value);
}

std::string disassemble_slot(const encoding::Encoded& slot) {
  const encoding::Layout& layout = slot.form->layout;
  std::string text = slot.form->operation.mnemonic;
  if (!layout.syntax.empty()) text += ' ';
  for (size_t i = 0; i < layout.syntax.size(); ++i) {
    if (layout.syntax[i] == '$') {
      text += disassemble_field(layout.field(layout.syntax[++i]), slot.word);
    } else {
      text += layout.syntax[i];
    }
  }
  const uint64_t opaque = slot.word & layout.opaque;
  if (opaque != 0) text += fmt::format(" <{:#x}>", opaque);
  return text;
}

}  // namespace

std::string disassemble(Isa isa, ByteView program, uint32_t pc) {
  const auto bundle = encoding::table_of(isa).unpack(slice(program, pc));
  if (!bundle) return "(bad)";
  std::vector<std::string> operations;
  for (const encoding::Encoded& slot : bundle->slots) {
    if (slot.form != nullptr) operations.push_back(disassemble_slot(slot));
  }
  return fmt::format("{}", fmt::join(operations, "; "));
}

}  // namespace xdna::core
