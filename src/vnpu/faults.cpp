#include "vnpu/faults.h"

#include "base/bytes.h"
#include "base/text.h"

namespace xdna {

Result<> Faults::arm(std::string_view spec) {
  // In the order of FaultKind.
  static const std::vector<std::string> kNames{"stuck-context",
                                               "dead-firmware",
                                               "lost-interrupt",
                                               "slow-command",
                                               "queries-ignored",
                                               "fatal-error",
                                               "failed-command",
                                               "iommu-fault",
                                               "iommu-retry",
                                               "bad-response",
                                               "smu-timeout",
                                               "degraded",
                                               "lost-management-interrupt"};
  if (spec == "none") {
    *this = {};
    return {};
  }
  for (const auto& [name, setting] :
       {std::pair("exact-op-index", &exact_op_index), std::pair("unknown-protocol", &unknown_protocol),
        std::pair("time-sharing", &time_sharing)}) {
    if (spec != name) continue;
    *setting = true;
    return {};
  }
  const auto number_after = [&](char mark, uint64_t absent) -> std::optional<uint64_t> {
    const size_t at = spec.find(mark);
    return at == std::string_view::npos ? absent
                                        : parse_number(spec.substr(at + 1, spec.find_first_of("@:", at + 1) - at - 1));
  };
  const auto name = std::ranges::find(kNames, spec.substr(0, spec.find_first_of("@:")));
  const uint64_t submission = number_after('@', 1).value_or(0);
  const auto delay_ms = number_after(':', InjectedFault{}.delay_ms);
  if (name == kNames.end() || submission == 0 || !delay_ms) {
    return fail(
        "'{}' is not a fault. Use NAME[@SUBMISSION][:MILLISECONDS], where NAME is {}; or exact-op-index, "
        "unknown-protocol or time-sharing",
        printable(spec), list_text(kNames, "or"));
  }
  armed_[submissions_ + submission] = {static_cast<FaultKind>(name - kNames.begin()), low_word(*delay_ms)};
  return {};
}

std::optional<InjectedFault> Faults::next_submission() {
  const auto entry = armed_.extract(++submissions_);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

}  // namespace xdna
