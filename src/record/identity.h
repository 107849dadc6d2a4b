#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace xdna {

/// Whether a program that we start will be able to load probes.
bool privileged();

/// Runs a command as root, asking for a password if sudo wants one.
Result<> run_with_sudo(std::vector<std::string> command);

/// Starts this same command line again as root. Returns only its failure.
tl::unexpected<Error> restart_with_sudo();

/// Creates or empties a private file. Under sudo that is done with the rights of the user who ran sudo.
Result<Fd> create_as_invoking_user(const std::string& path);

/// Under `sudo xdna-trace`, becomes the user who ran sudo, with the groups, environment, limits and umask
/// that they had. Returns what could not be recovered. Otherwise does nothing.
Result<std::vector<std::string>> become_invoking_user();

/// Gives up root and every capability for good, if we have them.
Result<> drop_privileges();

}  // namespace xdna
