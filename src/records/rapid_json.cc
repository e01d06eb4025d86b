#include "records/rapid_json.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

namespace cled::records {
namespace {

constexpr std::size_t kEscapeBytes = 6;
constexpr char32_t kNoEscape = 0x10000;

// Of \uXXXX at the start, or at least kNoEscape.
char32_t escaped_unit(std::string_view json) {
  static constexpr auto kDigits = [] {
    std::array<char32_t, 256> digits{};
    digits.fill(kNoEscape);
    for (char32_t i = 0; i < 16; ++i)
      digits["0123456789abcdef"[i]] = digits["0123456789ABCDEF"[i]] = i;
    return digits;
  }();
  if (json.size() < kEscapeBytes || json[0] != '\\' || json[1] != 'u') return kNoEscape;
  const auto digit = [json](std::size_t at) {
    return kDigits[static_cast<std::uint8_t>(json[at])];
  };
  return digit(2) << 12 | digit(3) << 8 | digit(4) << 4 | digit(5);
}

// Copies `json` until so many bytes are written, with its escapes beyond ASCII as UTF-8: RapidJSON
// reads those slowly, and refuses the half of a surrogate pair that Python writes when a model's
// output was cut inside one. Gives the bytes read and written.
std::pair<std::size_t, std::size_t> unescape_wide(std::string_view json, char* out,
                                                  std::size_t most) {
  rapidjson::InsituStringStream stream(out);
  stream.PutBegin();
  const auto room = [&] { return most - std::min(most, stream.PutEnd(out)); };
  std::string_view rest = json;
  while (!rest.empty() && room() > 0) {
    char32_t code = escaped_unit(rest);
    if (code < 0x80 || code >= kNoEscape) {
      const std::size_t size =
          std::min({rest.find('\\', rest[0] == '\\' ? 2 : 1), rest.size(), room()});
      rest.copy(stream.Push(size), size);
      rest.remove_prefix(size);
      continue;
    }
    rest.remove_prefix(kEscapeBytes);
    if ((code & 0xF800) == 0xD800) {
      const char32_t low = escaped_unit(rest);
      const bool paired = code < 0xDC00 && low >= 0xDC00 && low < 0xE000;
      code = paired ? 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF)) : 0xFFFD;
      rest.remove_prefix(paired ? kEscapeBytes : 0);
    }
    rapidjson::UTF8<>::Encode(stream, code);
  }
  return {json.size() - rest.size(), stream.PutEnd(out)};
}

}  // namespace

std::size_t prepare_json(std::string_view json, std::string& buffer) {
  constexpr std::size_t kPadding = 16;  // The parser reads so many bytes at a time.
  buffer.resize(std::max(buffer.size(), json.size() + kPadding));
  const std::size_t size = unescape_wide(json, buffer.data(), json.size()).second;
  for (char& c : std::span(buffer).first(size)) c = c >= 0x1A && c <= 0x1F ? '\x01' : c;
  std::fill_n(&buffer[size], kPadding, '\0');
  return size;
}

std::size_t offset_before_preparing(std::string_view json, std::size_t offset) {
  constexpr std::size_t kLongestCharacter = 4;
  if (json.substr(0, offset + 1).find("\\u") == std::string_view::npos)
    return std::min(offset, json.size());
  std::string scratch(offset + kLongestCharacter, '\0');
  return unescape_wide(json, scratch.data(), offset).first;
}

std::string syntax_problem(const rapidjson::ParseResult& result) {
  std::string_view problem = rapidjson::GetParseError_En(result.Code());
  problem.remove_suffix(1);
  return fmt::format("not valid JSON at byte {} ({})", result.Offset() + 1, problem);
}

}  // namespace cled::records
