#pragma once

#include <map>

#include "base/fd.h"
#include "flm/demand.h"

namespace xdna::flm {

/// The demands of designs that have been executed before, by their hashes. It is one file with a line for each, in the
/// user's cache folder. Where that cannot be written, it lasts only as long as the process.
class DemandCache {
 public:
  /// Opens the file, and reads none of it, so that it can come before root's rights are dropped.
  DemandCache();

  const Demand& demand_of(const Pdi& design);

 private:
  void read_lines();

  Fd file_;
  bool is_read_ = false;
  std::map<std::string, Demand, std::less<>> known_;
};

}  // namespace xdna::flm
