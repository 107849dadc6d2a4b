#pragma once

#include <string>

#include "base/bytes.h"

namespace xdna::test {

/// Everything in a capture with no compression left, to search for what must not be there.
Bytes unpacked(const std::string& capture);

}  // namespace xdna::test
