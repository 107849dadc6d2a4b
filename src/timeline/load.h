#pragma once

#include "base/fd.h"
#include "timeline/timeline.h"

namespace xdna {

/// Reads a capture as far as it is whole. `start` is whatever has already been read from the file.
Result<Timeline> load_timeline(Fd file, Bytes start = {});
Result<Timeline> load_timeline(const std::string& path);

}  // namespace xdna
