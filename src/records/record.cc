#include "records/record.h"

#include <fmt/core.h>

#include "base/channels.h"
#include "cled/error.h"

namespace cled::records {
namespace {

using Type = JsonValue::Type;

// As a server names it, or as the lab's `cut`.
FinishReason finish_reason_of(const JsonValue& reason, const JsonValue& cut) {
  const FinishReason named = finish_reason_named(reason.text);
  if (named != FinishReason::kUnknown) return named;
  if (cut.type != Type::kBoolean) return FinishReason::kUnknown;
  return cut.text == "true" ? FinishReason::kLength : FinishReason::kStop;
}

}  // namespace

FinishReason finish_reason_named(std::string_view name) {
  if (name == "length" || name == "max_tokens" || name == "max_output_tokens")
    return FinishReason::kLength;
  if (name == "stop" || name == "end_turn" || name == "stop_sequence") return FinishReason::kStop;
  return FinishReason::kUnknown;
}

Channel channel_named(std::string_view name) {
  return value_in<Channel>(kChannelNames, name).value_or(Channel::kContent);
}

std::string Record::place() const {
  return line == 0 ? std::string(file) : fmt::format("{}:{}", file, line);
}

std::string Record::name() const { return id.is_name() ? std::string(id.text) : place(); }

std::string Record::name_as_json() const {
  // NaN and Infinity are read, since Python writes them, but are not JSON.
  const bool number = id.type == Type::kNumber && id.text.find_first_of("NI") == std::string::npos;
  return number ? std::string(id.text) : json_string(name());
}

std::optional<bool> Record::corrupted() const {
  if (!label.present()) return std::nullopt;
  if (label.text == "1" || label.text == "1.0" || label.text == "true") return true;
  if (label.text == "0" || label.text == "0.0" || label.text == "false") return false;
  throw Error("the label is neither 1 (corrupted) nor 0 (healthy); write one of those");
}

RecordParser::RecordParser(const Fields& fields)
    : fields_(fields),
      json_({fields.text, fields.prompt, fields.id, "/label", "/group", "/input_id", "/onset",
             fields.tokens, fields.finish_reason, "/cut", "/needs_context", "/channel"}) {}

void RecordParser::parse(std::string_view line, Record& record) {
  const std::span<const JsonValue> values = json_.parse(line);
  const JsonValue& text = values[0];
  const JsonValue& prompt = values[1];
  if (text.type != Type::kString) {
    throw Error(fmt::format(
        "{} {}; add it, or point --text-field at the text",
        text.type == Type::kAbsent ? "the record has no field" : "there is no string at",
        fields_.text));
  }
  if (prompt.present() && prompt.type != Type::kString && fields_.prompt != Fields().prompt) {
    throw Error(fmt::format("there is no string at {}; point --prompt-field at the prompt",
                            fields_.prompt));
  }
  record.text = text.text;
  record.prompt = prompt.type == Type::kString ? prompt.text : std::string_view();
  record.id = values[2];
  record.label = values[3];
  record.group = values[4];
  record.input_id = values[5];
  record.onset = values[6];
  record.needs_context = values[10].text == "true";
  record.channel = channel_named(values[11].text);
  record.ending = {values[7].as_count(), finish_reason_of(values[8], values[9])};
  if (values[7].present() && !record.ending.tokens && fields_.tokens != Fields().tokens) {
    throw Error(fmt::format("there is no whole number at {}; point --tokens-field at the count",
                            fields_.tokens));
  }
}

}  // namespace cled::records
