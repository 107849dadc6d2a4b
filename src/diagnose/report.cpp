#include "diagnose/report.h"

#include <fmt/format.h>

#include <array>

namespace xdna {

std::string name_of(Verdict verdict) {
  constexpr std::array kNames{"no-hang",           "undetermined",   "firmware-hang", "dma-mismatch",
                              "unsignalled-fence", "command-failed", "slow-command",  "iommu-fault",
                              "power-transition",  "setup-error"};
  return kNames[static_cast<size_t>(verdict)];
}

std::string name_of(Confidence confidence) { return confidence == Confidence::Proven ? "proven" : "likely"; }

std::string name_of(Severity severity) {
  constexpr std::array kNames{"cause", "defect", "hazard", "note"};
  return kNames[static_cast<size_t>(severity)];
}

std::string name_of(const Place& place) {
  std::string name = fmt::format("submission {}", place.submission);
  if (place.sub_command) name += fmt::format(", sub-command {}", *place.sub_command);
  if (place.sub_command && place.runlist_offset != 0)
    name += fmt::format(", run {} of its runlist", place.runlist_offset + *place.sub_command);
  return place.run.empty() ? name : fmt::format("{} ({})", name, place.run);
}

int exit_code(Verdict verdict) {
  if (verdict == Verdict::NoHang) return 0;
  return verdict == Verdict::Undetermined ? 4 : 3;
}

}  // namespace xdna
