#include "records/rapid_json.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>

#include <charconv>

namespace cled::records {
namespace {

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

void prepare_json(std::string_view json, std::string& buffer) {
  constexpr std::size_t kPadding = 16;  // The parser reads so many bytes at a time.
  buffer.reserve(json.size() + kPadding);
  buffer = json;
  replace_lone_surrogates(buffer);
  for (char& c : buffer) c = c >= 0x1A && c <= 0x1F ? '\x01' : c;
  buffer.append(kPadding, '\0');
}

std::string syntax_problem(const rapidjson::ParseResult& result) {
  std::string_view problem = rapidjson::GetParseError_En(result.Code());
  problem.remove_suffix(1);
  return fmt::format("not valid JSON at byte {} ({})", result.Offset() + 1, problem);
}

}  // namespace cled::records
