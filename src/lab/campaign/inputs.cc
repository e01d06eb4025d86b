#include "lab/campaign/inputs.h"

#include <fmt/format.h>

#include <utility>

#include "base/place.h"
#include "base/utf8.h"
#include "cled/error.h"
#include "records/line_reader.h"
#include "records/record.h"

namespace cled::lab {
namespace {

using records::JsonValue;

std::optional<std::string> text_at(const JsonValue& value, const std::string& field) {
  if (!value.present()) return std::nullopt;
  if (value.type != JsonValue::Type::kString)
    throw Error(fmt::format("there is no string at {}; write one, or name another field", field));
  if (value.text.size() > kMaxInputBytes) {
    throw Error(fmt::format("{} is longer than the limit of {} MiB; shorten it", field,
                            kMaxInputBytes >> 20));
  }
  return valid_utf8(value.text);
}

Input parse_input(const InputSource& source, std::span<const JsonValue> values,
                  std::size_t number) {
  constexpr std::size_t kMaxIdBytes = 1024;
  const auto text = text_at(values[1], source.input_field);
  if (!text)
    throw Error(
        fmt::format("the record has no field {}; add it, or point --input-field at the input",
                    source.input_field));
  const JsonValue& id = values[0];
  if (id.present() && (!id.is_name() || id.text.size() > kMaxIdBytes)) {
    throw Error(
        fmt::format("the id is no number or string of up to {} bytes; write one", kMaxIdBytes));
  }
  return {
      "",
      id.present() ? records::Record{.file = "", .id = id}.name_as_json() : std::to_string(number),
      *text, text_at(values[2], source.reference_field),
      source.fault_field.empty() ? std::nullopt : text_at(values[3], source.fault_field)};
}

}  // namespace

void for_each_input(const InputSource& source, const std::function<void(Input)>& visit) {
  records::JsonFields fields(
      {source.id_field, source.input_field, source.reference_field, source.fault_field});
  std::size_t count = 0;
  std::shared_ptr<const std::string> previous;
  std::shared_ptr<const std::string> latest;
  for (const std::string& file : source.files) {
    records::LineReader reader(file);
    for (records::Block block; count < source.limit && reader.next(block);) {
      records::for_each_line(block, [&](std::string_view line, std::size_t number) {
        if (count == source.limit) return;
        const std::string place = fmt::format("{}:{}", file, number);
        Input input =
            at_place(place, [&] { return parse_input(source, fields.parse(line), ++count); });
        input.place = place;
        if (!latest || *latest != input.text)
          previous = std::exchange(latest, std::make_shared<const std::string>(input.text));
        input.previous = previous;
        visit(std::move(input));
      });
    }
  }
  if (count == 0) {
    throw Error(fmt::format(
        R"({}: there are no inputs; write one a line, like {{"id": "a", "input": "Hello"}})",
        fmt::join(source.files, ", ")));
  }
}

void UniqueIds::add(const Input& input) {
  if (size() == kMaxInputs)
    throw Error(
        fmt::format("{}: past the limit of {} inputs; pass --limit", input.place, kMaxInputs));
  if (!hashes_.insert(std::hash<std::string>()(input.id)).second) {
    throw Error(fmt::format("{}: an earlier input has the id {} too; give each its own",
                            input.place, input.id));
  }
}

std::string input_line(const Input& input) {
  return fmt::format(
      R"({{"id": {}, "input": {}{}}})", input.id, records::json_string(input.text),
      input.reference ? R"(, "reference": )" + records::json_string(*input.reference) : "");
}

}  // namespace cled::lab
