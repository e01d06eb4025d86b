#include "records/record.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "base/channels.h"
#include "cled/error.h"

namespace cled::records {

FinishReason finish_reason_named(std::string_view name) {
  if (name == "length" || name == "max_tokens" || name == "max_output_tokens")
    return FinishReason::kLength;
  if (name == "stop" || name == "end_turn" || name == "stop_sequence") return FinishReason::kStop;
  return FinishReason::kUnknown;
}

Channel channel_named(std::string_view name) {
  return value_in<Channel>(kChannelNames, name).value_or(Channel::kContent);
}

JsonDocument parse_row(std::string_view json) {
  try {
    return JsonDocument(json);
  } catch (const JsonLimitError& error) {
    throw Error(fmt::format("{}; flatten or split the record", error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("{}; write one JSON object a line, in UTF-8, with LF or CRLF line ends",
                            error.what()));
  }
}

std::optional<Id> id_of(Json value) {
  if (!value.is_string() && !value.number()) return std::nullopt;
  // NaN and Infinity are read, since Python writes them, but are not JSON.
  return Id{value.scalar(), std::isfinite(value.number().value_or(NAN))};
}

std::optional<Id> id_at(const JsonPointer& pointer, const JsonDocument& document) {
  std::optional<Id> id = id_of(pointer.in(document.root()));
  if (id && id->is_number) id->text = document.number_as_written(pointer);
  return id;
}

std::string Place::text() const {
  return number == 0 ? std::string(file) : fmt::format("{}{}{}", file, is_item ? '#' : ':', number);
}

std::optional<bool> Record::corrupted() const {
  const Json label = row["label"];
  if (!label.given()) return std::nullopt;
  if (const std::optional<bool> truth = truth_of(label)) return truth;
  throw Error("the label is neither 1 (corrupted) nor 0 (healthy); write one of those");
}

std::optional<bool> truth_of(Json value) {
  const std::string text = value.scalar();
  if (count_in(text) == 1U || text == "true" || text == "True" || text == "TRUE") return true;
  if (count_in(text) == 0U || text == "false" || text == "False" || text == "FALSE") return false;
  return std::nullopt;
}

std::optional<std::size_t> count_of(Json value) {
  if (!value.is_string()) return value.count();
  // Spreadsheets may write 2000 as 2E+03.
  const std::string_view text = value.text();
  double number = -1;
  const bool is_number = std::from_chars(text.begin(), text.end(), number).ptr == text.end();
  if (!is_number || !(number >= 0 && number < 1e15) || number != std::floor(number))
    return std::nullopt;
  return static_cast<std::size_t>(number);
}

}  // namespace cled::records
