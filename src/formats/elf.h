#pragma once

#include "base/bytes.h"
#include "base/result.h"

namespace xdna {

bool looks_like_elf(ByteView bytes);

/// The instruction stream inside the ELF that aiebu wraps around it for XRT (Xilinx/aiebu at ab3802a,
/// preprocessor/aie2/aie2_blob_preprocessor_input.cpp).
Result<Bytes> stream_in_elf(ByteView bytes);

}  // namespace xdna
