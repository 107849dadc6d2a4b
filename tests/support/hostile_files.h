#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"

namespace xdna::test {

/// A small file that asks for far more memory or time than any real one.
struct HostileFile {
  std::string name;
  Bytes contents;
  /// The arguments that give it to xdna-trace as the file "input", and what the answer must say.
  std::string arguments, answer;
  /// The file "design", where the arguments name one.
  Bytes design{};
};

std::vector<HostileFile> hostile_files();

}  // namespace xdna::test
