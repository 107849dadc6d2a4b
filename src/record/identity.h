#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace xdna {

/// Under `sudo xdna-trace`, becomes the user who ran sudo, with the groups, environment, limits and umask
/// that they had. Returns what could not be recovered. Otherwise does nothing.
Result<std::vector<std::string>> become_invoking_user();

/// Gives up root and every capability for good, if we have them.
Result<> drop_privileges();

}  // namespace xdna
