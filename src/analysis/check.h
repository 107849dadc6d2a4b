#pragma once

#include "analysis/diagnosis.h"
#include "array/outcome.h"
#include "formats/pdi.h"
#include "formats/txn.h"

namespace xdna {

/// Will this stream hang on a freshly loaded design? Without the design, only the stream's own consistency is checked.
Diagnosis check_stream(const Txn& stream, const std::optional<Pdi>& design, const Buffers& buffers);

}  // namespace xdna
