#include "logs/parser.h"

#include <fmt/core.h>

#include <algorithm>

#include "logs/layouts/readers.h"

namespace cled::logs {
namespace {

using records::Record;

constexpr std::size_t kMostNames = 40;

std::string_view name_from(Json value, Answers& answers) {
  return value.is_string() ? value.text() : answers.keep(value.scalar());
}

// An address may hold a password or a key, and reports get passed around.
std::string_view without_secrets(std::string_view replica, Answers& answers) {
  // A password may hold any sign, so all goes that stands before the last "@". A name with neither
  // a scheme nor a password, such as worker@node-1, stays.
  const std::size_t scheme = replica.find("://");
  const std::size_t host = scheme == std::string_view::npos ? 0 : scheme + 3;
  const std::size_t at = replica.rfind('@');
  const bool has_user = at != std::string_view::npos && at >= host && replica.find(':') < at;
  const std::string_view rest = replica.substr(has_user ? at + 1 : host);
  if (!has_user) return replica.substr(0, replica.find('?'));
  return answers.keep(fmt::format("{}{}", replica.substr(0, host), rest.substr(0, rest.find('?'))));
}

// Of a row that records a failure.
bool blames_the_request(Json row, Answers& answers) {
  for (const Json holder : {row, answers.opened(row["response"])}) {
    if (has_error(holder) && wire::failure_in(holder) == wire::Failure::kOfRequest) return true;
    for (const Json status :
         {holder["status"], holder["status_code"], holder["error_information"]["error_code"]})
      if (records::count_of(status).value_or(0) / 100 == 4) return true;
  }
  return false;
}

void add_names_below(Json value, const std::string& path, int depth,
                     std::vector<std::string>& names) {
  constexpr std::size_t kNameBytes = 64;
  if (names.size() >= kMostNames) return;
  if (depth > 0 && value.item(0).is_object())
    return add_names_below(value.item(0), path + "/0", depth, names);
  if (depth > 0 && value.size() > 0) {
    for (const auto& [name, member] : value.members()) {
      std::string step = "/";
      for (const char c : name.substr(0, kNameBytes))
        step += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
      add_names_below(member, path + step, depth - 1, names);
    }
  } else if (path.size() > 1 && std::ranges::count(names, path) == 0) {
    names.push_back(path);
  }
}

}  // namespace

RowParser::RowParser(const Source& source)
    : fields_(source.fields), forced_(layout_named(source.layout)) {
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    std::string& pointer = fields_.at(i);
    named_[i] = !pointer.empty();
    if (pointer.empty()) pointer = fmt::format("/{}", kFieldNames.at(i));
    pointers_.emplace_back(pointer);
  }
}

const records::JsonPointer& RowParser::pointer_to(Field field) const {
  return pointers_[static_cast<std::size_t>(field)];
}

bool RowParser::is_named(Field field) const { return named_[static_cast<std::size_t>(field)]; }

Json RowParser::value_of(Field field, Json row, Answers& answers) const {
  return pointer_to(field).in(row, [&answers](Json value) { return answers.opened(value); });
}

std::string_view RowParser::read_texts(Json row, Answers& answers) const {
  const bool is_pointed_at = is_named(Field::kText);
  const Json text = value_of(Field::kText, row, answers);
  if (is_pointed_at && text.given() && text.is_string()) {
    add_record(row, text.text(), answers);
    return {};
  }
  if (is_pointed_at) {
    // It may be a whole message, or the missing content of one that calls a tool.
    const Json around = pointer_to(Field::kText).parent().in(row, [&answers](Json value) {
      return answers.opened(value);
    });
    const bool calls = around["tool_calls"].item(0).present() || around["refusal"].given();
    if (add_output(question_of(row["prompt"], answers), calls ? around : text, {}, answers))
      return {};
  } else if (const Layout* layout = read_row(row, answers, forced_)) {
    return layout->title;
  }
  if (has_error(row) || has_error(row["response"]) || row["status"].text() == "failure") {
    answers.failed.emplace_back();
    return {};
  }
  if (forced_ != nullptr && forced_->read != read_record && !is_pointed_at)
    throw UnknownRow(fmt::format("the row is not in the layout {}; name another --layout, or none",
                                 forced_->name));
  if (text.is_string()) {
    add_record(row, {}, answers);
    return is_pointed_at ? "" : "cled's records";
  }
  const bool exists = text.exists();
  throw UnknownRow(fmt::format("{} {}{}; add it, or point --text-field at the text",
                               exists ? "there is no string at" : "the record has no field",
                               fields_[Field::kText],
                               is_pointed_at || exists ? "" : " and is in no known layout"));
}

void RowParser::read_named_fields(Json row, Answers& answers, FieldSet& found) const {
  for (std::size_t i = 0; i < named_.size(); ++i) {
    const auto field = static_cast<Field>(i);
    if (!named_[i] || field == Field::kText) continue;
    const Json value = value_of(field, row, answers);
    found[i] = found[i] || value.exists();
    const auto refuse = [&](std::string_view kind, std::string_view part) {
      throw Error(fmt::format("there is no {} at {}; point {} at the {}", kind, fields_[field],
                              flag_of(field), part));
    };
    std::string_view prompt = value.text();
    if (field == Field::kPrompt && value.present() && !value.is_string()) {
      if (!is_turn(value) && !is_turn(value.item(0)) && !value["messages"].is_array())
        refuse("string", "prompt");
      prompt = question_of(value, answers).prompt_of(0);
    }
    if (field == Field::kTokens && value.given() && !records::count_of(value))
      refuse("whole number", "count");
    for (Record& record : answers.records) {
      if (field == Field::kPrompt) record.prompt = prompt;
      if (field == Field::kPrompt) record.provenance.request = value;
      if (field == Field::kModel) record.model = name_from(value, answers);
      if (field == Field::kReplica) record.replica = name_from(value, answers);
      if (field == Field::kTime || field == Field::kStep) record.time = value;
      if (answers.records.size() > 1) continue;  // An ending belongs to one text.
      if (field == Field::kTokens)
        record.ending.tokens = record.answer_tokens = records::count_of(value);
      if (field == Field::kFinishReason && value.present())
        record.ending.finish_reason = records::finish_reason_named(value.text());
    }
  }
}

std::string_view RowParser::parse(const records::JsonDocument& document, Answers& answers,
                                  FieldSet& found) const {
  const Json row = document.root();
  const std::string_view layout = read_texts(row, answers);
  std::optional<records::Id> id = records::id_at(pointer_to(Field::kId), document);
  if (!id && is_named(Field::kId)) id = records::id_of(value_of(Field::kId, row, answers));
  // The row fills in what its layout leaves open.
  const Json time = time_of_row(row);
  const std::string_view model = name_from(row["model"], answers);
  const std::string_view replica = name_from(replica_of_row(row, answers), answers);
  for (Record& record : answers.records) {
    record.row = row;
    record.ends_row = &record == &answers.records.back();
    if (is_named(Field::kId) || (id && !(record.id && row.has("custom_id")))) record.id = id;
    if (record.model.empty()) record.model = model;
    if (record.replica.empty()) record.replica = replica;
    if (!record.time.given()) record.time = time;
  }
  if (named_.any()) read_named_fields(row, answers, found);
  for (Record& record : answers.records) record.replica = without_secrets(record.replica, answers);
  if (!answers.failed.empty() && blames_the_request(row, answers)) {
    std::ranges::fill(answers.failed, "");
    return layout;
  }
  for (std::string_view& at : answers.failed) {
    if (is_named(Field::kReplica)) at = name_from(value_of(Field::kReplica, row, answers), answers);
    at = without_secrets(at.empty() ? replica : at, answers);
  }
  return layout;
}

void add_field_names(Json row, std::vector<std::string>& names) {
  // Those near the top first, since there is room for only so many.
  std::vector<std::string> all;
  for (const int depth : {5, 3, 2, 1}) {
    all = names;
    add_names_below(row, "", depth, all);
    if (all.size() < kMostNames) break;
  }
  names = std::move(all);
}

}  // namespace cled::logs
