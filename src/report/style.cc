#include "report/style.h"

#include "base/embed.h"

CLED_EMBED(cled_report_style, "page.css");

namespace cled::report {

std::string_view page_style() { return {cled_report_style, cled_report_style_end}; }

}  // namespace cled::report
