#include "records/json_fields.h"

#include <fmt/core.h>
#include <rapidjson/pointer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "base/utf8.h"
#include "cled/error.h"
#include "records/rapid_json.h"

namespace cled::records {
namespace {

using Type = JsonValue::Type;

}  // namespace

// Keeps, for each open container, the set of pointers that lead through it.
class JsonFields::Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
 public:
  explicit Handler(JsonFields& fields) : fields_(fields) {}

  bool Null() { return store({Type::kNull, {}}); }
  bool Bool(bool value) { return store({Type::kBoolean, value ? "true" : "false"}); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    return store({Type::kNumber, {text, size}});
  }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return store({Type::kString, {text, size}});
  }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    select([name = std::string_view(text, size)](const Step& step) { return step.name == name; });
    return true;
  }
  bool StartObject() { return open(false); }
  bool StartArray() { return open(true); }
  bool EndObject(unsigned /*members*/) { return close(); }
  bool EndArray(unsigned /*elements*/) { return close(); }

 private:
  struct Container {
    std::uint32_t pointers;
    bool is_array;
    std::size_t next_index;
  };

  template <typename Matches>
  void select(Matches matches) {
    selected_ = 0;
    for (std::size_t i = 0; i < fields_.paths_.size(); ++i) {
      const auto& path = fields_.paths_[i];
      if ((open_[depth_ - 1].pointers >> i & 1) != 0 && path.size() >= depth_ &&
          matches(path[depth_ - 1])) {
        selected_ |= 1U << i;
      }
    }
  }

  bool store(JsonValue value) {
    if (depth_ > 0 && open_[depth_ - 1].is_array) {
      select([index = open_[depth_ - 1].next_index++](const Step& step) {
        return step.index == index;
      });
    }
    for (std::size_t i = 0; i < fields_.paths_.size(); ++i) {
      if ((selected_ >> i & 1) != 0 && fields_.paths_[i].size() == depth_)
        fields_.values_[i] = value;
    }
    return true;
  }

  bool open(bool is_array) {
    if (depth_ == open_.size()) return false;
    store({Type::kContainer, {}});
    open_[depth_++] = {selected_, is_array, 0};
    return true;
  }

  bool close() {
    --depth_;
    return true;
  }

  JsonFields& fields_;
  std::array<Container, kMaxJsonDepth> open_;
  std::size_t depth_ = 0;
  std::uint32_t selected_ = ~0U;  // The pointers that lead to the next value.
};

JsonFields::JsonFields(const std::vector<std::string>& pointers) : values_(pointers.size()) {
  for (const std::string& text : pointers) {
    const rapidjson::Pointer pointer((text.empty() || text[0] == '/' ? text : '/' + text).c_str());
    if (!pointer.IsValid()) {
      throw Error(
          fmt::format("\"{}\" is not a JSON pointer; write one like /choices/0/text, with ~0 "
                      "for ~ and ~1 for /",
                      text));
    }
    std::vector<Step>& path = paths_.emplace_back();
    for (const auto& token : std::span(pointer.GetTokens(), pointer.GetTokenCount())) {
      path.push_back({{token.name, token.length}, token.index});
    }
  }
}

std::span<const JsonValue> JsonFields::parse(std::string_view line) {
  std::ranges::fill(values_, JsonValue{});
  Handler handler(*this);
  const rapidjson::ParseResult result = parse_json(line, buffer_, handler);
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw Error(fmt::format("nested deeper than the limit of {} levels; flatten the record",
                            kMaxJsonDepth));
  }
  if (!result) {
    throw Error(syntax_problem(result) +
                "; write one JSON object a line, in UTF-8, with LF or CRLF line ends");
  }
  return values_;
}

std::optional<std::size_t> JsonValue::as_count() const {
  if (type != Type::kNumber) return std::nullopt;
  const std::string_view digits = text.ends_with(".0") ? text.substr(0, text.size() - 2) : text;
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return count;
}

std::string json_string(std::string_view text) {
  const std::string valid = valid_utf8(text);
  rapidjson::StringBuffer buffer;
  JsonWriter(buffer).String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace cled::records
