#pragma once

#include "array/outcome.h"
#include "diagnose/report.h"
#include "flm/stream_shape.h"

// Words for what the array model and the shape signatures find.
namespace xdna {

Finding describe(const Defect& defect);
Finding describe(const Stall& stall);
Finding describe(const flm::Mismatch& mismatch);

/// The first of a run's findings, with the shape that explains it if there is one.
std::string headline(const std::vector<Finding>& findings);

/// What to do about a report's dma-mismatch, and which config.json keys its findings name.
void advise_on_mismatch(Report& report);

}  // namespace xdna
