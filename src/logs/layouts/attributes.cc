#include "logs/layouts/attributes.h"

#include <fmt/format.h>

namespace cled::logs {
namespace {

std::string plain_json(Json any) {
  std::vector<std::string> parts;
  if (const Json list = any["kvlistValue"]; list.present()) {
    for (const Json pair : list["values"].items())
      parts.push_back(records::json_string(pair["key"].text()) + ':' + plain_json(pair["value"]));
    return fmt::format("{{{}}}", fmt::join(parts, ","));
  }
  if (const Json array = any["arrayValue"]; array.present()) {
    for (const Json item : array["values"].items()) parts.push_back(plain_json(item));
    return records::json_array(parts);
  }
  if (std::string digits = any["intValue"].scalar(); records::is_json(digits)) return digits;
  for (const char* type : {"stringValue", "boolValue", "doubleValue"})
    if (any[type].present()) return any[type].as_json();
  return "null";
}

}  // namespace

Json unwrapped(Json value, Answers& answers) {
  if (value.size() != 1) return value;
  for (const char* type : {"stringValue", "intValue", "boolValue", "doubleValue"})
    if (value.has(type)) return value[type];
  return value.has("kvlistValue") || value.has("arrayValue") ? answers.parsed(plain_json(value))
                                                             : value;
}

void Attributes::add(std::string_view key, Json value) {
  values_[key] = value;
  // Phoenix nests what OpenInference joins with dots.
  if (!key.starts_with("llm") && key != "output" && key != "openinference" &&
      key != "openinference.span")
    return;
  if (key.ends_with("_messages")) value = answers_.opened(value);
  if (key.ends_with("arguments")) return;
  for (const auto& [name, member] : value.members())
    add(answers_.keep(fmt::format("{}.{}", key, name)), member);
  for (std::size_t index = 0; const Json item : value.items())
    add(answers_.keep(fmt::format("{}.{}", key, index++)), item);
}

void Attributes::add(Json attributes) {
  attributes = answers_.opened(attributes);
  for (const auto& [key, value] : attributes.members()) add(key, value);
  for (const Json pair : attributes.items()) values_[pair["key"].text()] = pair["value"];
}

void Attributes::add_columns(Json row) {
  constexpr std::string_view kColumn = "attributes.";
  for (const auto& [name, cell] : row.members())
    if (name.starts_with(kColumn) && cell.given()) add(name.substr(kColumn.size()), cell);
}

Json Attributes::operator[](std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? Json() : unwrapped(found->second, answers_);
}

Json Attributes::first_of(std::initializer_list<std::string_view> keys) const {
  for (const std::string_view key : keys)
    if (const Json value = (*this)[key]; value.given()) return value;
  return {};
}

bool Attributes::has_prefix(std::string_view prefix) const {
  const auto found = values_.lower_bound(prefix);
  return found != values_.end() && found->first.starts_with(prefix);
}

}  // namespace cled::logs
