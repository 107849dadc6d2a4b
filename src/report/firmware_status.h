#pragma once

#include <cstdint>
#include <string>

namespace xdna {

/// A status in the firmware's response: "an invalid instruction (0x3000002)".
std::string status_text(uint32_t status);

}  // namespace xdna
