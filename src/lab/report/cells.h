#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "lab/study/estimate.h"
#include "page/markup.h"

// The findings' values as a study's page shows them. Each shows null as a dash.
namespace cled::lab::report {

using page::html;
using page::Markup;
using study::Json;

// A string as it is, a whole number in groups, any other in four digits, and a list with spaces.
Markup shown(const Json& value);
// An estimate, as a percentage or a plain number, with its interval.
Markup rate(const Json& estimate, int decimals = 1);
Markup mean(const Json& estimate);

// The first cell names the row.
Markup row(std::initializer_list<Markup> cells);
Markup table(std::initializer_list<std::string_view> headings, const Markup& rows);

// `in_paper` is the part of the paper that it answers to.
Markup heading(std::string_view title, std::string_view in_paper = "");

std::string_view metric_name(const Json& findings);
std::string_view scheme_name(const Json& scheme);

}  // namespace cled::lab::report
