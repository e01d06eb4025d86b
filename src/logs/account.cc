#include "logs/account.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cled::logs {
namespace {

constexpr std::size_t kMostDoubts = 1000;

void add_missing(const std::vector<std::string>& some, std::vector<std::string>& all) {
  constexpr std::size_t kMost = 60;
  for (const std::string& one : some)
    if (all.size() < kMost && std::ranges::count(all, one) == 0) all.push_back(one);
}

std::string_view form_name(const Shape& shape) {
  if (shape.form == Form::kTable) return shape.separator == '\t' ? "TSV" : "CSV";
  if (shape.form == Form::kJsonLines) return "JSON Lines";
  return shape.in_array ? "a JSON array" : "JSON";
}

}  // namespace

void Account::note(const std::string& text) const {
  if (source_.on_note) source_.on_note(text);
}

void Account::error(const std::string& message, bool costs_more_than_its_row) {
  ++totals.errors;
  totals.is_whole &= !costs_more_than_its_row;
  on_error_(message);
}

std::string Account::doubt_as_one_error(bool has_ended) const {
  std::string message = doubt_.messages.front();
  if (doubt_.rows > 1) {
    message +=
        fmt::format(". None of the {}{} rows can be read", has_ended ? "" : "first ", doubt_.rows);
  }
  if (!doubt_.field_names.empty())
    message += fmt::format(". The fields are {}", fmt::join(doubt_.field_names, ", "));
  if (source_.layout.empty() && !source_.fields.any() && source_.others != Others::kRecords)
    message += ". If the whole file is one answer, pass --layout text";
  return message;
}

void Account::add_problems(const Job& job) {
  const bool has_other_problems = !std::ranges::all_of(job.problems, &Job::Problem::is_unknown_row);
  if (!file_understood_ && (job.understood > 0 || has_other_problems)) {
    file_understood_ = true;
    if (!doubt_.told && doubt_.rows > kMostDoubts) {
      error(doubt_as_one_error(false), false);
    } else if (!doubt_.told) {
      for (const std::string& message : doubt_.messages) error(message, false);
    }
  }
  for (const Job::Problem& problem : job.problems) {
    if (file_understood_) {
      error(problem.message, false);
    } else if (++doubt_.rows <= kMostDoubts) {
      doubt_.messages.push_back(problem.message);
    }
  }
  if (file_understood_) return;
  add_missing(job.field_names, doubt_.field_names);
  // A pipe may never end.
  constexpr std::size_t kDoubtsOfAPipe = 100;
  if (doubt_.rows > kDoubtsOfAPipe && job.shape->file == records::kStandardInput &&
      !std::exchange(doubt_.told, true)) {
    error(doubt_as_one_error(false), true);
  }
}

void Account::end_file(const Job& job) {
  if (!file_understood_ && doubt_.rows > 0 && !doubt_.told) {
    if (job.shape->in_folder) {
      note(fmt::format("{}: skipped, since none of its rows holds an answer", job.shape->file));
      if (first_skipped_.empty()) first_skipped_ = doubt_as_one_error(true);
      totals.rows -= doubt_.rows;
    } else {
      unread_files_.push_back(doubt_as_one_error(true));
    }
  } else if (job.shape) {
    totals.files.push_back(job.shape);
  }
  if (!job.fatal.empty()) error(job.fatal, true);
  doubt_ = {};
  file_understood_ = false;
}

void Account::add(const Job& job) {
  for (const std::string& layout : job.totals.layouts) {
    if (std::ranges::count(totals.layouts, layout) > 0) continue;
    totals.layouts.push_back(layout);
    note(fmt::format("{}: recognised {}, as {}", job.shape->file, layout, form_name(*job.shape)));
  }
  if (job.batch) job.batch->finish();
  totals.rows += job.totals.rows;
  totals.texts += job.totals.texts;
  totals.failed_requests += job.totals.failed_requests;
  totals.rows_without_text += job.totals.rows_without_text;
  understood_ += job.understood;
  found_ |= job.found;
  if (job.understood > 0) add_missing(job.field_names, field_names_);
  if (job.shape) add_problems(job);
  if (job.ends_file) end_file(job);
}

void Account::close() {
  if (understood_ == 0 && unread_files_.size() > 1) {
    const std::size_t others = unread_files_.size() - 1;
    unread_files_ = {fmt::format("{}. Nor can {} more file{} be read", unread_files_.front(),
                                 others, others == 1 ? "" : "s")};
  }
  for (const std::string& message : unread_files_) error(message, true);
  // Other parts may have what this one lacks.
  const bool is_part = source_.listed || source_.first_line > 1 || source_.share.count > 1;
  const bool found_nothing =
      !is_part && totals.texts == 0 && totals.failed_requests == 0 && totals.errors == 0;
  if (found_nothing && !first_skipped_.empty()) return error(first_skipped_, true);
  if (found_nothing && totals.files.empty())
    return error("no file is in a known layout; point --text-field at the text", true);
  if (found_nothing && totals.rows > 0) {
    return error(fmt::format("{}: no row holds the text of an answer; have the answers' content "
                             "logged, or point --text-field at it",
                             totals.files.front()->file),
                 true);
  }
  for (std::size_t i = 1; i < kFieldNames.size() && !field_names_.empty(); ++i) {
    if (source_.fields.at(i).empty() || found_[i]) continue;
    const std::string message = fmt::format("{}: no record has the field {}; the fields are {}",
                                            flag_of(static_cast<Field>(i)), source_.fields.at(i),
                                            fmt::join(field_names_, ", "));
    is_part ? note(message) : error(message, true);
  }
}

}  // namespace cled::logs
