#pragma once

#include <string_view>

namespace cled::serving {

// The page at `/`, from page.html.
std::string_view page_html();

}  // namespace cled::serving
