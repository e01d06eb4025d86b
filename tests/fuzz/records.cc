#include "base/utf8.h"
#include "fuzz/targets.h"
#include "records/json_document.h"
#include "records/line_reader.h"
#include "records/record.h"

namespace cled::fuzz {
namespace {

void read_record(std::string_view line) try {
  records::RecordParser parser({.prompt = "/messages/0/content"});
  records::Record record;
  parser.parse(line, record);
  records::JsonFields fields({"text", "id"});
  const auto again = fields.parse("{\"text\": " + records::json_string(record.text) +
                                  ", \"id\": " + record.name_as_json() + '}');
  require(again[0].text == valid_utf8(record.text), "what is written reads back");
  static_cast<void>(record.corrupted());
} catch (const Error&) {
}

void change_document(std::string_view json) {
  std::optional<records::JsonDocument> before;
  try {
    before.emplace(json);
  } catch (const Error&) {
    return;
  }
  if (!before->root().is_object()) return;
  const std::string changed = before->with({{"id", "7"}});
  const records::JsonDocument after(changed);
  require(after.root()["id"].count() == 7, "a member is set");
  require(after.root()["text"].text() == before->root()["text"].text(), "other members stay");
}

}  // namespace

void records(std::string_view bytes) {
  change_document(bytes);
  const char* name = bytes.starts_with("\x1f\x8b") ? "records.jsonl.gz" : "records.jsonl";
  try {
    records::for_each_line_of(put_scratch_file(name, bytes) / name,
                              [](std::string_view line, std::size_t) { read_record(line); });
  } catch (const Error&) {
  }
}

}  // namespace cled::fuzz
