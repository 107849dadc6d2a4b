#pragma once

#include "formats/pdi.h"
#include "report/report.h"
#include "timeline/timeline.h"

// The page's pictures, as SVG. They hold only numbers and our own words.
namespace xdna {

/// The tiles and routes of a design, with the channels that a finding names marked.
std::string grid_figure(const Pdi& design, const FindingSite& site);

/// The jobs up to the one that the report is about, a row each.
std::string jobs_figure(const Timeline& timeline, const Report& report);

}  // namespace xdna
