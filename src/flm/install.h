#pragma once

#include <filesystem>
#include <set>

#include "base/hash.h"
#include "flm/model_config.h"

namespace xdna::flm {

/// What a running FastFlowLM uses. Whatever we may not read, or cannot tell, is empty.
struct Install {
  std::string version;
  /// The files that hold the designs that it has loaded, by those designs' hashes.
  std::map<Hash, std::string> xclbins;
  /// The name of the model's folder, and its config.json.
  std::string model;
  ModelConfig config;
};

/// `process` is its folder in /proc. It reads with our own rights, and can block on the process's mmap lock.
/// FastFlowLM keeps its version nowhere but in its program, so that is run, with --version, if it is our own user's.
Install read_install(const std::filesystem::path& process, const std::set<Hash>& designs);

}  // namespace xdna::flm
