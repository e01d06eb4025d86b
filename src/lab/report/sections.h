#pragma once

#include "lab/report/cells.h"
#include "lab/report/figures.h"

namespace cled::lab::report {

// The paper's section III, and the faults that it leaves out.
Markup fault_sections(const Json& findings, const Figures& figures);

// Its section V, and the other detectors. The findings have a data set.
Markup detector_sections(const Json& findings, const Figures& figures);

}  // namespace cled::lab::report
