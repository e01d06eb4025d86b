#include "page/style.h"

#include <fmt/core.h>

#include "base/embed.h"

CLED_EMBED(cled_page_style, "page.css");

namespace cled::page {
namespace {

std::string_view page_style() { return {cled_page_style, cled_page_style_end}; }

}  // namespace

std::string html_file(std::string_view title, const Markup& body) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{}</title>
<style>
{}</style>
{}
</html>
)",
                     Markup::escaped(title), page_style(), body.source());
}

std::string svg_file(const Markup& drawing) {
  std::string file = drawing.source() + '\n';
  return file.insert(file.find('>') + 1, fmt::format("<style>\n{}</style>", page_style()));
}

}  // namespace cled::page
