#pragma once

#include <map>
#include <vector>

#include "formats/txn.h"

// In the ELF flow XRT writes each buffer's address into the shim descriptors that the stream's patch ops name.
namespace xdna {

/// XRT adds this to every address that it patches in (`patch_shim48` in its core/common/api/elf_patcher.cpp).
constexpr uint64_t kHostWindow = 0x80000000;

/// The address of each argument, recovered from a stream that XRT has patched.
std::map<uint32_t, uint64_t> patched_arguments(const Txn& txn);

/// The stream as XRT would patch it for arguments at these addresses.
Bytes patched(const Txn& txn, const std::vector<uint64_t>& addresses);

/// The stream with those addresses taken out again, and each argument's patches moved on by its shift.
Bytes unpatched(const Txn& txn, const std::vector<uint64_t>& shifts);

}  // namespace xdna
