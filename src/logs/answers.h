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

  // Each choice of the reply is an answer. Its texts and their endings are those that the proxy
  // would judge, and their prompts point into the question.
  void add(const wire::Question& question, wire::Event reply, Origin& origin);

  std::vector<records::Record> records;
  records::Provenance asked;  // For the answers that are added next.
  std::size_t failed = 0;     // Requests that got no answer.

 private:
  struct Choice;
  Json parsed_view(std::string_view json);
  void add_choice(const wire::Question& question, const wire::Event& reply, bool is_alone,
                  Choice choice, Origin& origin);

  std::forward_list<std::string> strings_;
  std::forward_list<wire::Question> questions_;
  std::forward_list<records::JsonDocument> documents_;
};

}  // namespace cled::logs
