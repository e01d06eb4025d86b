#include "lab/report/cells.h"

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>

namespace cled::lab::report {
namespace {

template <typename Form>
Markup with_interval(const Json& estimate, Form form) {
  if (estimate.is_null()) return shown(nullptr);
  Markup value = html("{}", form(estimate.at("value").get<double>()));
  if (estimate.at("low").is_null()) return value;
  return html("{} <small>{}&ndash;{}</small>", value, form(estimate.at("low").get<double>()),
              form(estimate.at("high").get<double>()));
}

}  // namespace

Markup shown(const Json& value) {
  if (value.is_null()) return html("&ndash;");
  if (value.is_string()) return html("{}", value.get<std::string>());
  if (value.is_number_float()) return html("{:.4g}", value.get<double>());
  if (value.is_number())
    return html("{}", fmt::format("{}", fmt::group_digits(value.get<std::uint64_t>())));
  if (value.is_boolean()) return html("{}", value == true ? "yes" : "no");
  Markup all;
  for (const Json& item : value) all += html("{} ", shown(item));
  return all;
}

Markup rate(const Json& estimate, int decimals) {
  return with_interval(estimate, [decimals](double share) {
    return fmt::format("{:.{}f}%", 100 * share, decimals);
  });
}

Markup mean(const Json& estimate) {
  return with_interval(estimate, [](double number) { return fmt::format("{:.4g}", number); });
}

Markup row(std::initializer_list<Markup> cells) {
  Markup all;
  for (const Markup& cell : cells)
    all += &cell == cells.begin() ? html("<tr><th>{}</th>", cell) : html("<td>{}</td>", cell);
  return html("{}</tr>\n", all);
}

Markup table(std::initializer_list<std::string_view> headings, const Markup& rows) {
  Markup head;
  for (const std::string_view one : headings) head += html("<th>{}</th>", one);
  return html("<div class=\"wide\"><table><thead><tr>{}</thead>\n{}</table></div>\n", head, rows);
}

Markup heading(std::string_view title, std::string_view in_paper) {
  return html("<h2>{} <small>{}</small></h2>\n", title, in_paper);
}

std::string_view metric_name(const Json& findings) {
  const Json& metric = findings.at("design").at("metric");
  return metric == "bleu" ? "BLEU" : metric == "exact" ? "Exact match" : "ROUGE-1";
}

std::string_view scheme_name(const Json& scheme) {
  static const std::map<std::string, std::string_view> names = {
      {"unprotected", "No protection"},
      {"cled", "cled"},
      {"nan", "A check for NaN"},
      {"range", "A check of each layer's range"},
      {"verify", "Verification of the answer alone"},
      {"verify_logprobs", "Verification with log-probabilities"},
      {"twice", "Running twice"}};
  return names.at(scheme.get<std::string>());
}

}  // namespace cled::lab::report
