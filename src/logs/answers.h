#pragma once

#include <cstddef>
#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/record.h"
#include "wire/event.h"
#include "wire/question.h"

namespace cled::logs {

using records::Json;

class BatchRequests;

// The row has no text to be found. If no other row has one either, the options are at fault.
class UnknownRow : public Error {
 public:
  using Error::Error;
};

// What a log says of an answer besides its words.
struct Origin {
  std::optional<records::Id> id{};
  std::string_view model{};
  std::string_view replica{};
  Json time{};
  std::size_t turn = 0;  // Of the answer before.
  Json reply{};
};

// Gathers the texts of one row, and holds what they point into.
class Answers {
 public:
  // The JSON within a string, as tables and some logs keep objects and arrays. Any other value, and
  // a string that holds none, is given back.
  Json opened(Json value);
  Json parsed(std::string json);  // Absent if it is not valid.
  std::string_view keep(std::string text);
  wire::Question& keep(wire::Question question);

  // Each choice of the reply is an answer, whose texts the judge picks. Their prompts point into
  // the question. A `part` of a reply says nothing of its ending or of a blank.
  void add(const wire::Question& question, wire::Event reply, Origin& origin, bool is_part = false);

  // For a tracer's count, which may include reasoning that it does not mention.
  void distrust_tokens_from(std::size_t record);

  // Where a row may repeat another: if an earlier row had this key, the records so far are no news.
  struct Mark {
    std::size_t key;
    std::size_t records;
  };

  std::vector<records::Record> records;
  records::Provenance asked;  // For the answers that are added next.
  // For each request with no answer, the replica that may be to blame, or nothing.
  std::vector<std::string_view> failed;
  std::vector<Mark> marks;
  std::optional<std::size_t> key;  // Of all that the row holds.

  const BatchRequests* batch_requests = nullptr;
  bool is_forced = false;  // The user has named the layout.

 private:
  Json parsed_view(std::string_view json);

  std::forward_list<std::string> strings_;
  std::forward_list<wire::Question> questions_;
  std::forward_list<records::JsonDocument> documents_;
  std::pair<const char*, Json> last_opened_;  // One layout after another may try it.
};

}  // namespace cled::logs
