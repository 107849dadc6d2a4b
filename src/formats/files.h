#pragma once

#include "base/bytes.h"
#include "base/result.h"

// Streams and designs as people have them on disk, told apart by content and never by name.
namespace xdna {

/// The TXN stream in a file that holds it raw, as hexadecimal words or inside an ELF.
Result<Bytes> extract_stream(Bytes file);

/// The one PDI in an xclbin, or the file itself if it is a PDI.
Result<ByteView> extract_pdi(ByteView file);

}  // namespace xdna
