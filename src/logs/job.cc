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

void read_document(Job& job, const RowParser& parser, const records::JsonDocument& document,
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

void RecentRows::add(std::size_t key) {
  constexpr std::size_t kRows = 100'000;
  if (newer_.size() == kRows) older_ = std::exchange(newer_, {});
  newer_.insert(key);
}

void Job::parse_row(const RowParser& parser, std::size_t index, ParsedRow& row) try {
  if (shape->form == Form::kText || shape->form == Form::kLines) {
    row.answers.records.push_back(
        {row.place, shape->form == Form::kText ? row.source : without_line_end(row.source)});
    ++understood;
  } else {
    read_document(*this, parser, row.document.emplace(document_of(*this, index, row.source)),
                  row.answers);
  }
} catch (const Error& error) {
  row.problem = {error.what(), dynamic_cast<const UnknownRow*>(&error) != nullptr};
}

void Job::pass(ParsedRow& row) {
  Answers& answers = row.answers;
  for (records::Record& record : answers.records) record.place = row.place;
  const std::span<const records::Record> all = answers.records;
  if (!row.problem) try {
      batch->add({shape, row.source, row.place.number, all.subspan(row.repeated),
                  !answers.failed.empty(), all.first(row.repeated), answers.failed});
      totals.texts += all.size() - row.repeated;
      totals.failed_requests += answers.failed.size();
      if (all.empty() && answers.failed.empty()) ++totals.rows_without_text;
      return;
    } catch (const Error& error) {
      row.problem = {error.what(), false};
    }
  problems.push_back(
      {fmt::format("{}: {}", row.place.text(), row.problem->message), row.problem->is_unknown_row});
  batch->add({shape, row.source, row.place.number, {}, true});
}

void Job::parse(const RowParser& parser, const BatchRequests& batch_requests, Share share) {
  constexpr std::size_t kRowsInTurn = 64;
  for (std::size_t index = 0; index < rows.spans.size(); ++index) {
    if ((rows_before + index) / kRowsInTurn % share.count != share.index) continue;
    const Rows::Span& span = rows.spans[index];
    ++totals.rows;
    ParsedRow row{{shape->file, span.number, shape->form == Form::kJsonValues},
                  std::string_view(rows.bytes).substr(span.start, span.size)};
    row.answers.batch_requests = &batch_requests;
    parse_row(parser, index, row);
    if (!waiting_.empty() || !row.answers.marks.empty()) {
      waiting_.push_back(std::move(row));
      continue;
    }
    if (row.answers.key) keys_.push_back(*row.answers.key);
    pass(row);
  }
}

void Job::find_repeats(RecentRows& recent) {
  for (const std::size_t key : keys_) recent.add(key);
  for (ParsedRow& row : waiting_) {
    for (const Answers::Mark& mark : row.answers.marks)
      if (recent.has(mark.key)) row.repeated = mark.records;
    if (row.answers.key) recent.add(*row.answers.key);
  }
}

void Job::pass_the_rest() {
  for (; !waiting_.empty(); waiting_.pop_front()) pass(waiting_.front());
  rows = {};
}

}  // namespace cled::logs
