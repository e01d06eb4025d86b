#include "base/utf8.h"
#include "fuzz/targets.h"
#include "logs/stream.h"
#include "logs/times.h"

namespace cled::fuzz {
namespace {

void write_back(const records::Record& record, int& /*result*/) {
  const std::string json = records::json_object(
      {{"text", records::json_string(record.text)}, {"id", record.name_as_json()}});
  require(records::is_json(json), "what is written is JSON");
  require(records::JsonDocument(json).root()["text"].text() == valid_utf8(record.text),
          "what is written reads back");
  if (const auto time = logs::seconds_of(record.time)) logs::iso_time(*time);
  static_cast<void>(record.corrupted());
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

// In pieces, so that rows are cut at many places.
void read_as(const char* name, const logs::Fields& fields, std::string_view bytes) {
  const auto open = [bytes](const std::string& /*file*/) {
    return [rest = bytes](std::span<char> room) mutable {
      const std::size_t size = rest.copy(room.data(), std::min(room.size(), 1 + rest.size() / 3));
      rest.remove_prefix(size);
      return size;
    };
  };
  logs::stream<int>(
      {.files = {name}, .fields = fields, .open = open}, write_back, [](int) {},
      [](const std::string&) {});
}

}  // namespace

void records(std::string_view bytes) {
  change_document(bytes);
  logs::Fields fields;
  for (const char* name : {"rows.jsonl", "rows.json", "rows.csv"}) read_as(name, fields, bytes);
  fields[logs::Field::kText] = "/response/choices/0/message/content";
  fields[logs::Field::kPrompt] = "/messages";
  read_as("rows", fields, bytes);
}

}  // namespace cled::fuzz
