#pragma once

#include "report/report.h"

namespace xdna {

/// The first line is the answer in plain words. The detail, the evidence and the next step follow.
std::string to_text(const Report& report, bool colour = false);

/// Only the answer and its detail, for a verdict that may yet change.
std::string to_short_text(const Report& report, bool colour = false);

// Its parts, for the other ways of showing a report.
std::string detail_text(const Report& report);
std::string finding_text(const ReportedFinding& finding);
std::string tile_text(const ReportedTile& tile);
std::string known_issues_text(const Report& report);
std::string stacks_text(const Report& report);
std::string baseline_text(const BaselineComparison& baseline);

/// A paragraph that starts with `lead`, and whose other lines are indented as far.
std::string wrap(std::string_view lead, std::string_view text);

/// In a terminal's green, yellow or red, as suits the verdict.
std::string coloured(std::string_view text, Verdict verdict);

/// The heading for one of a report's `other_incidents`.
std::string other_incident_title(const Report& other);

}  // namespace xdna
