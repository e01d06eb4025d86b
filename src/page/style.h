#pragma once

#include <string>
#include <string_view>

#include "page/markup.h"

namespace cled::page {

// One HTML file in the style of page.css, which runs no script and fetches nothing.
std::string html_file(std::string_view title, const Markup& body);

// A drawing of Chart as a file of its own, in the same style.
std::string svg_file(const Markup& drawing);

}  // namespace cled::page
