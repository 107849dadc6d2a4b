#pragma once

#include "base/result.h"
#include "record/source.h"

namespace xdna {

/// The privileged half of the recorder. It connects to the recorder's socket, detaches from the terminal,
/// and passes on the probes' raw records until the recorder hangs up. It parses nothing that a traced
/// process wrote, and opens no file for writing.
Result<> run_collector(const std::string& socket_name, const SourceOptions& options);

/// Sends a source's records and the kernel's log to the recorder, and serves its requests, until it hangs up.
void pump(int socket, Source& source, const std::vector<std::string>& probes);

}  // namespace xdna
