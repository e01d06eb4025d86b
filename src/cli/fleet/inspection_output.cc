// An inspection as a table, as JSON and as a page.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/names.h"
#include "cli/common/console.h"
#include "cli/fleet/inspection.h"
#include "page/style.h"

namespace cled::cli {
namespace {

using Verdict = serving::Comparison::Verdict;

// What one check found at one row.
struct Cell {
  std::string_view check;
  std::string_view verdict;
  std::string words;
  bool is_bad;
};

std::vector<Cell> cells_of(const Inspection& inspection, const Inspection::Row& row) {
  std::vector<Cell> cells;
  if (row.finding && row.print) {
    const auto [verdict, distance, counts_otherwise] = *row.finding;
    const serving::Method method = row.print->answers.empty() || row.group == 0
                                       ? inspection.comparison.method
                                       : serving::Method::kText;
    Cell& cell = cells.emplace_back(Cell{
        "short", name_in(serving::Comparison::kVerdictNames, verdict),
        distance_text(distance, method) +
            (inspection.baseline && row.group == 0 ? " from the baseline" : " from the others"),
        verdict == Verdict::kDiffers || verdict == Verdict::kBroken});
    if (counts_otherwise && verdict != Verdict::kAlike)
      cell.words += "; it counts other tokens in the same prompts, so its chat template differs";
    if (!row.has_reference) cell.words = "it has nothing to be compared with";
    if (!row.has_reference && verdict == Verdict::kAlike) cell.verdict = "answered";
    if (verdict == Verdict::kBroken) cell.words = row.print->damage();
  }
  for (std::size_t i = 0; i < row.results.size(); ++i) {
    const serving::CheckResult& result = row.results[i];
    cells.push_back({inspection.checks.others[i]->name,
                     name_in(serving::CheckResult::kVerdictNames, result.verdict), result.words,
                     result.verdict == serving::CheckResult::Verdict::kFailed});
  }
  return cells;
}

std::string conclusion_of(const Inspection& inspection) {
  std::vector<std::string> differing;
  std::vector<std::string> sentences;
  for (const Inspection::Row& row : inspection.rows) {
    for (const Cell& cell : cells_of(inspection, row)) {
      if (cell.is_bad && cell.check == "short") differing.push_back(row.name());
      if (cell.is_bad && cell.check != "short")
        sentences.push_back(fmt::format("{} fails the check \"{}\".", row.name(), cell.check));
    }
  }
  const bool compared = std::ranges::any_of(inspection.rows, &Inspection::Row::has_reference);
  if (!differing.empty()) {
    sentences.push_back(fmt::format("{} {}.", fmt::join(differing, ", "),
                                    !compared               ? "is broken"
                                    : differing.size() == 1 ? "differs"
                                                            : "differ"));
  } else if (!inspection.are_alike()) {
    sentences.emplace_back(
        "They disagree, and there is no majority. Add a replica, or give --baseline.");
  } else if (compared) {
    sentences.emplace_back(inspection.is_complete() ? "All are alike."
                                                    : "All that answered are alike.");
  }
  if (compared)
    sentences.push_back("The limit is " +
                        distance_text(inspection.comparison.limit, inspection.comparison.method) +
                        '.');
  if (!inspection.checks.others.empty() && !inspection.has_failed_check())
    sentences.emplace_back(inspection.is_complete()
                               ? "No check of a replica against itself has failed."
                               : "Some checks have shown nothing.");
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace

std::string as_text(const Inspection& inspection) {
  std::size_t width = 0;
  for (const Inspection::Row& row : inspection.rows) width = std::max(width, row.name().size());
  std::string text;
  for (const Inspection::Row& row : inspection.rows) {
    for (const Cell& cell : cells_of(inspection, row)) {
      const std::string check =
          inspection.checks.others.empty() ? "" : fmt::format("{:9}", cell.check);
      text += fmt::format("{:{}}  {}{:9}  {}\n", printable(row.name()), width, check, cell.verdict,
                          printable(cell.words));
    }
  }
  const std::string conclusion = conclusion_of(inspection);
  return text.empty() || conclusion.empty() ? text : text + printable(conclusion) + '\n';
}

std::string as_json(const Inspection& inspection) {
  using records::json_object;
  using records::json_string;
  std::vector<std::string> rows;
  for (const Inspection::Row& row : inspection.rows) {
    const serving::Target& target = row.prober.target;
    records::JsonMembers checks;
    for (const Cell& cell : cells_of(inspection, row))
      checks.push_back({cell.check, json_object({{"verdict", json_string(cell.verdict)},
                                                 {"detail", json_string(cell.words)}})});
    std::string verdict = row.problem.empty() ? "null" : json_string("error");
    if (row.finding)
      verdict = json_string(name_in(serving::Comparison::kVerdictNames, row.finding->verdict));
    const bool has_distance = row.finding && row.finding->verdict != Verdict::kBroken;
    rows.push_back(json_object(
        {{"url", json_string(target.upstream.url)},
         {"name", json_string(target.upstream.name())},
         {"model", json_string(target.model)},
         {"backend", json_string(target.upstream.backend->name)},
         {"verdict", verdict},
         {"distance", has_distance ? fmt::format("{:.4f}", row.finding->distance) : "null"},
         {"problem", row.problem.empty() ? "" : json_string(row.problem)},
         {"tokens", records::json_count(target.tokens)},
         {"checks", json_object(checks)}}));
  }
  const bool alike = inspection.are_alike() && inspection.is_complete();
  return json_object({{"alike", fmt::to_string(alike)},
                      {"fit", fmt::to_string(alike && !inspection.has_failed_check())},
                      {"method", json_string(inspection.comparison.method == serving::Method::kText
                                                 ? "text"
                                                 : "logprobs")},
                      {"against", json_string(inspection.baseline ? "baseline" : "peers")},
                      {"limit", fmt::format("{:.4f}", inspection.comparison.limit)},
                      {"replicas", records::json_array(rows)}}) +
         '\n';
}

std::string as_html(const Inspection& inspection) {
  using page::html;
  page::Markup lines;
  for (const Inspection::Row& row : inspection.rows) {
    std::vector<Cell> cells = cells_of(inspection, row);
    if (!row.problem.empty()) cells.push_back({"", "error", row.problem, true});
    for (const Cell& cell : cells)
      lines += html(R"(<tr class="{}"><td>{}<td>{}<td>{}<td>{}<td>{})", cell.is_bad ? "bad" : "",
                    row.prober.target.upstream.name(), row.prober.target.model, cell.check,
                    cell.verdict, cell.words);
  }
  const bool is_fit =
      inspection.is_complete() && inspection.are_alike() && !inspection.has_failed_check();
  return page::html_file(
      "cled probe",
      html(
          R"(<main class="study"><h1>cled probe</h1><div class="finding {}"><strong>{}</strong><p>{}</div>)"
          R"(<div class="wide"><table><tr><th>Server<th>Model<th>Check<th>Verdict<th>Detail{}</table></div></main>)",
          is_fit ? "none" : "", is_fit ? "No fault was found." : "This deployment needs a look.",
          conclusion_of(inspection), lines));
}

}  // namespace cled::cli
