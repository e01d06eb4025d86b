#include "records/json_fields.h"

// RapidJSON 1.1's vector code takes the control characters 0x1A to 0x1F for plain ones, so the
// parser is never shown one, and the writer is of a type that has no vector code.
#ifdef __SSE2__
#define RAPIDJSON_SSE2
#endif

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/pointer.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include "base/utf8.h"
#include "cled/error.h"

namespace cled::records {
namespace {

using Type = JsonValue::Type;

// Python writes half a surrogate pair when a model's output was cut inside one, and JSON parsers
// refuse it. The replacement has the same length, so error columns stay right.
void replace_lone_surrogates(std::string& json) {
  const auto half_at = [&json](std::size_t at) {
    unsigned code = 0;
    if (at + 6 > json.size() || json[at] != '\\' || json[at + 1] != 'u') return 0U;
    std::from_chars(&json[at + 2], &json[at + 6], code, 16);
    return code & 0xFC00;
  };
  for (std::size_t at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    const unsigned half = half_at(at);
    if (half == 0xD800 && half_at(at + 6) == 0xDC00) {
      at += 6;
    } else if (half == 0xD800 || half == 0xDC00) {
      json.replace(at + 2, 4, "fffd");
    }
  }
}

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
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag;
  std::ranges::fill(values_, JsonValue{});
  buffer_ = line;
  replace_lone_surrogates(buffer_);
  for (char& c : buffer_) c = c >= 0x1A && c <= 0x1F ? '\x01' : c;
  buffer_.append(16, '\0');  // The parser reads so many bytes at a time.
  Handler handler(*this);
  rapidjson::InsituStringStream stream(buffer_.data());
  rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  // The parser takes a zero byte for the end.
  if (result && stream.Tell() != line.size()) {
    result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
  }
  if (result.Code() == rapidjson::kParseErrorTermination) {
    throw Error(fmt::format("nested deeper than the limit of {} levels; flatten the record",
                            kMaxJsonDepth));
  }
  if (!result) {
    std::string_view problem = rapidjson::GetParseError_En(result.Code());
    problem.remove_suffix(1);
    throw Error(fmt::format(
        "not valid JSON at byte {} ({}); write one JSON object a line, in UTF-8, with LF or CRLF "
        "line ends",
        result.Offset() + 1, problem));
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
  using Utf8 = rapidjson::UTF8<>;
  using PlainWriter = rapidjson::Writer<rapidjson::StringBuffer, Utf8, Utf8,
                                        rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>;
  PlainWriter(buffer).String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace cled::records
