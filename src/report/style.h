#pragma once

#include <string_view>

namespace cled::report {

std::string_view page_style();  // page.css

}  // namespace cled::report
