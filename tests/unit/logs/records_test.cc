#include "base/utf8.h"
#include "records/json_document.h"
#include "records/record.h"
#include "support.h"

namespace cled::tests {
namespace {

using records::Id, records::JsonDocument, records::JsonPointer;
using records::id_at, records::json_string, records::parse_row;

std::string field(const std::string& pointer, const std::string& json) {
  const JsonDocument document = parse_row(json);
  const std::optional<Id> value = id_at(JsonPointer(pointer), document);
  return value ? value->text : "absent";
}

TEST(JsonRows, FollowPointersThroughObjectsAndArrays) {
  const std::string json =
      R"({"x": {"text": "no"}, "a": [[0], {"b/c": "yes"}, 1e3], "text": "top"})";
  EXPECT_EQ(field("text", json), "top");
  EXPECT_EQ(field("/a/1/b~1c", json), "yes");
  EXPECT_EQ(field("/a/2", json), "1e3");
  EXPECT_EQ(field("/a/3", json), "absent");
}

TEST(JsonRows, LetGarbledOutputThrough) {
  EXPECT_EQ(field("t", R"({"t": "\ud83d \ud83d\ude00 \\ud83d"})"), "\uFFFD 😀 \\ud83d");
  EXPECT_EQ(field("t", "{\"t\": \"\xff\\u0000\", \"score\": NaN}"), std::string("\xff\0", 2));
}

TEST(JsonRows, RefuseDeepNestingAndTrailingBytes) {
  EXPECT_THAT([] { field("t", std::string(1'000'000, '[')); }, throws_error_with("limit of 128"));
  EXPECT_THAT([] { field("t", R"(["\u4e2d\ud83d"] x)"); }, throws_error_with("at byte 18"));
  EXPECT_THAT([] { field("t", "{} {}"); }, throws_error_with("not valid JSON at byte 4"));
  EXPECT_THAT([] { field("t", std::string("{}\0x", 4)); }, throws_error_with("not valid JSON"));
}

TEST(JsonRows, ControlCharactersAreEscapedAndRefusedBareWhereverTheyStand) {
  for (char control = 1; control < ' '; ++control) {
    const std::string text = std::string(40 + control, 'a') + control + std::string(40, 'a');
    EXPECT_EQ(field("t", "{\"t\": " + json_string(text) + '}'), text);
    EXPECT_THAT([&] { field("t", "{\"t\": \"" + text + "\"}"); },
                throws_error_with("not valid JSON"));
  }
}

TEST(JsonString, ReadsBackAsTheValidText) {
  EXPECT_EQ(valid_utf8("a\xffé\xe2\x80"), "a\uFFFDé\uFFFD");
  EXPECT_EQ(valid_utf8("\xf0\x9f\x98 \xed\xa0\x80"), "\uFFFD \uFFFD\uFFFD\uFFFD");
  for_all([] {
    const std::string text = *any_text();
    RC_ASSERT(field("t", "{\"t\": " + json_string(text) + '}') == valid_utf8(text));
  });
}

TEST(JsonDocument, MembersKeepTheirSourceAfterWideEscapes) {
  const std::string json = R"({"a": "\u00e9\ud83d\ude00", "\u4e2d" : [1.50], "c": "\\u00e9" })";
  const records::JsonDocument document(json);
  EXPECT_EQ(document.source_of("c"), R"("\\u00e9")");
  EXPECT_EQ(document.with({{"c", "2"}}), R"({"a": "\u00e9\ud83d\ude00","\u4e2d" : [1.50],"c":2})");
  EXPECT_TRUE(records::is_json(json));
}

}  // namespace
}  // namespace cled::tests
