#pragma once

#include "array/outcome.h"
#include "diagnose/report.h"
#include "formats/pdi.h"
#include "formats/txn.h"

namespace xdna {

/// Will this stream hang on a freshly loaded design? Without the design, only the stream's own consistency is checked.
Report check_stream(const Txn& stream, const std::optional<Pdi>& design, const Buffers& buffers);

}  // namespace xdna
