#pragma once

#include <sys/un.h>

#include <string>

#include "record/probes.h"

namespace xdna {

/// The privileged half of the recorder. It connects to the recorder's socket, detaches from the terminal,
/// and passes on the raw records of that process's descendants until the recorder hangs up. It parses
/// nothing that a traced process wrote, and opens no file for writing.
Result<> run_collector(const std::string& socket_name, ProbeOptions options);

/// An address in the abstract namespace, which leaves no file behind.
sockaddr_un abstract_address(const std::string& name);

}  // namespace xdna
