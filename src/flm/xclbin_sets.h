#pragma once

#include <filesystem>
#include <vector>

#include "base/result.h"
#include "flm/signature.h"

// FastFlowLM keeps a folder of xclbins for each model, named as the model's own folder is.
namespace xdna::flm {

struct XclbinSet {
  std::string name;
  /// Of layer.xclbin and attn.xclbin together.
  Signature signature;
  /// Why one of those two files could not be read.
  std::vector<std::string> problems;
};

/// The folder of sets: `given` if there is one, and else where FastFlowLM would look.
Result<std::filesystem::path> find_xclbin_folder(const std::string& given);

bool is_set(const std::filesystem::path& folder);
XclbinSet read_set(const std::filesystem::path& folder);

/// Every set in a folder, by name.
std::vector<XclbinSet> read_sets(const std::filesystem::path& folder);

/// A folder's own name, however the path to it was written. Like FastFlowLM, it does not follow links.
std::string folder_name(const std::filesystem::path& folder);

}  // namespace xdna::flm
