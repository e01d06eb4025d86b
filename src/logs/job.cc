#include "logs/job.h"

#include <fmt/core.h>

#include <algorithm>

namespace cled::logs {
namespace {

std::string_view without_line_end(std::string_view line) {
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

records::JsonDocument document_of(const Job& job, std::size_t index, std::string_view source) {
  if (job.shape->form != Form::kTable) try {
      return records::parse_row(without_line_end(source));
    } catch (const Error& error) {
      throw UnknownRow(error.what());
    }
  const std::vector<std::string>& columns = job.shape->columns;
  const std::size_t first = index == 0 ? 0 : job.rows.spans[index - 1].cells_end;
  const std::size_t count = job.rows.spans[index].cells_end - first;
  if (count > columns.size()) {
    throw UnknownRow(fmt::format(
        "the row has {} cells and the header {}; put a cell that holds a separator in quotation "
        "marks",
        count, columns.size()));
  }
  std::vector<std::pair<std::string_view, std::string_view>> members;
  members.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    members.emplace_back(columns[i], job.rows.cells[first + i]);
  return records::JsonDocument(members);
}

void parse(Job& job, const RowParser& parser, const records::JsonDocument& document,
           Answers& answers) {
  constexpr std::size_t kRowsToList = 4;
  const auto list_fields = [&] {
    if (job.totals.rows <= kRowsToList) add_field_names(document.root(), job.field_names);
  };
  std::string_view layout;
  try {
    layout = parser.parse(document, answers, job.found);
  } catch (const UnknownRow&) {
    list_fields();
    throw;
  }
  if (((parser.named() & ~job.found) >> 1).any()) list_fields();
  if (!layout.empty() || !answers.records.empty()) ++job.understood;
  if (!layout.empty() && std::ranges::count(job.totals.layouts, layout) == 0)
    job.totals.layouts.emplace_back(layout);
}

}  // namespace

void Job::run(const RowParser& parser, Share share) {
  constexpr std::size_t kRowsInTurn = 64;
  for (std::size_t index = 0; index < rows.spans.size(); ++index) {
    if ((rows_before + index) / kRowsInTurn % share.count != share.index) continue;
    const Rows::Span& span = rows.spans[index];
    const std::string_view source = std::string_view(rows.bytes).substr(span.start, span.size);
    const records::Place place{shape->file, span.number, shape->form == Form::kJsonValues};
    ++totals.rows;
    try {
      Answers answers;
      std::optional<records::JsonDocument> document;
      if (shape->form == Form::kText || shape->form == Form::kLines) {
        answers.records.push_back(
            {place, shape->form == Form::kText ? source : without_line_end(source)});
        ++understood;
      } else {
        parse(*this, parser, document.emplace(document_of(*this, index, source)), answers);
      }
      for (records::Record& record : answers.records) record.place = place;
      batch->add({shape, source, answers.records, answers.failed > 0});
      totals.texts += answers.records.size();
      totals.failed_requests += answers.failed;
      if (answers.records.empty() && answers.failed == 0) ++totals.rows_without_text;
    } catch (const Error& error) {
      problems.push_back({fmt::format("{}: {}", place.text(), error.what()),
                          dynamic_cast<const UnknownRow*>(&error) != nullptr});
      batch->add({shape, source, {}, true});
    }
  }
  rows = {};
}

}  // namespace cled::logs
