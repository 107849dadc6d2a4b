#pragma once

#include <vector>

#include "base/bytes.h"

namespace xdna::test {

/// An ELF with these sections, by name, and no symbols.
Bytes elf_with(const std::vector<std::pair<std::string, Bytes>>& sections);

/// The stream after an op that loads this PDI, as in a full ELF.
Bytes loading(uint16_t pdi, ByteView stream);

/// Lowered MLIR for the design that `running` makes, with the FIFOs `inB` and `outC`.
extern const char* const kLoweredMlir;

}  // namespace xdna::test
