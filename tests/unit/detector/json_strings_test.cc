#include "text/json_strings.h"

#include <rapidjson/document.h>

#include "support.h"

namespace cled::tests {
namespace {

using text::JsonStrings;
using Mode = JsonStrings::Mode;
using Outcome = JsonStrings::Outcome;

struct Decoded {
  std::string text;
  Outcome outcome;

  bool operator==(const Decoded&) const = default;
};

Decoded decoded(std::string_view json, Mode mode, std::size_t chunk_bytes = 1000) {
  JsonStrings strings(mode);
  std::string text;
  for (std::size_t at = 0; at < json.size(); at += chunk_bytes) {
    for (std::string_view chunk = json.substr(at, chunk_bytes); !chunk.empty();)
      text += strings.next(chunk);
  }
  text += strings.finish();
  return {text, strings.outcome()};
}

TEST(JsonStrings, GivesTheValuesOneToALine) {
  EXPECT_EQ(
      decoded(R"({"a": "x\n\"y\"", "n": [1, -2.5e3, "", null], "b": "\u00e9\ud83d\ude00\ud83d"})",
              Mode::kStrict),
      (Decoded{"x\n\"y\"\né😀\uFFFD", Outcome::kClosed}));
  EXPECT_EQ(decoded(R"({"path</arg_key>": 1})", Mode::kStrict).text, "</arg_key>");
}

TEST(JsonStrings, ContentPassesUnlessItBeginsAsJson) {
  for (const char* text :
       {"Plain.", "[1] A source", "{x^2}", "[0, 1]", "\"Quoted\"", " [ ", "{'a': 1}"})
    EXPECT_EQ(decoded(text, Mode::kLenient), (Decoded{text, Outcome::kNone}));
  EXPECT_EQ(decoded("{\"a\": \"\\(\\frac12\\)\nb\"} Done.", Mode::kLenient),
            (Decoded{"\\(\\frac12\\)\nb\nDone.", Outcome::kFollowed}));
  EXPECT_EQ(decoded("{\"a\": 1}\n{\"a\": 2}", Mode::kLenient).outcome, Outcome::kClosed);
  EXPECT_EQ(decoded("{\"a\": 1}{\"a\": 2}", Mode::kLenient).outcome, Outcome::kDoubled);
  EXPECT_EQ(decoded("{\"a\": 1}}", Mode::kLenient).outcome, Outcome::kBroken);
}

TEST(JsonStrings, AcceptsWhatAParserDoesInAnyChunks) {
  const auto part = rc::gen::element<std::string>(
      "{", "}", "[", "]", "\"k\":", "\"k\":", ",", ",", " ", "\"v\"", "\"", "\\", "\\u00e9", "\\u0",
      "0", "12", "-", ".", "e", "+", "true", "nul", "null", "\n", "{\"a\":[", "]}");
  int valid = 0;
  for_all(
      [&] {
        std::string json;
        for (int parts = *rc::gen::resize(100, rc::gen::inRange(1, 8)); parts > 0; --parts)
          json += *part;
        const Decoded whole = decoded(json, Mode::kStrict);
        const rapidjson::ParseErrorCode error =
            rapidjson::Document().Parse(json.c_str()).GetParseError();
        RC_PRE(error != rapidjson::kParseErrorNumberTooBig);
        valid += error == rapidjson::kParseErrorNone ? 1 : 0;
        RC_ASSERT((whole.outcome == Outcome::kClosed) == (error == rapidjson::kParseErrorNone));
        RC_ASSERT(decoded(json, Mode::kStrict, 1) == whole);
        RC_ASSERT(decoded(json, Mode::kLenient, 1) == decoded(json, Mode::kLenient));
      },
      5000);
  EXPECT_GT(valid, 100);
}

TEST(JsonStrings, GivesUpPastItsDepthWithoutBlame) {
  EXPECT_EQ(decoded(std::string(500, '[') + std::string(500, ']'), Mode::kStrict).outcome,
            Outcome::kNone);
}

}  // namespace
}  // namespace cled::tests
