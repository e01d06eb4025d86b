#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "cled/channel.h"
#include "cled/ending.h"
#include "records/json_document.h"

namespace cled::records {

// In the words of OpenAI's, Anthropic's and Ollama's APIs.
FinishReason finish_reason_named(std::string_view name);

// Logs use "channel" for other things too, so a name that is not a channel's stands for content.
Channel channel_named(std::string_view name);

// Throws Error, with the cure but no place.
JsonDocument parse_row(std::string_view json);

struct Id {
  std::string text;
  bool is_number = false;

  [[nodiscard]] std::string as_json() const { return is_number ? text : json_string(text); }
};

// Empty unless it is a string or a number.
std::optional<Id> id_of(Json value);
// The same, and a number keeps all its digits.
std::optional<Id> id_at(const JsonPointer& pointer, const JsonDocument& document);

struct Place {
  std::string_view file;
  std::size_t number = 0;  // Of a line, from 1. With 0, the place is the whole file.
  bool is_item = false;    // The number counts the items of an array instead.

  // "file:line", "file#item" or "file".
  [[nodiscard]] std::string text() const;
};

// How an answer came about, as far as its row tells. It takes all this to score it again.
struct Provenance {
  Json request{};                      // A request's body, its turns, or a prompt.
  std::optional<std::size_t> turns{};  // How many of the turns came before the answer, unless all.
  Json system{};                       // If it is kept apart from them.
  Json settings{};                     // Of sampling, unless the request is a body.
  Json choice{};                       // Of a reply in OpenAI's form.
  bool has_more = false;               // Than its content: reasoning, a call or a picture.
};

// What the judge has found in a text of a reply, before any detector has seen it.
struct Findings {
  std::string_view fault{};  // The kind of flag for what is certain, such as an unknown tool.
  std::size_t fault_from = 0;
  std::optional<std::size_t> call_syntax_from{};
};

// One text and what its file says of it. The views last as long as the call that it is passed to.
struct Record {
  Place place;
  std::string_view text{};
  std::string_view prompt{};
  Ending ending{};
  Channel channel = Channel::kContent;
  std::optional<Id> id{};
  // Its row. The other fields are left unjudged, since logs use our names for other things.
  Json row{};

  // In a log, an answer may have several texts: its reasoning, its content and its calls.
  bool begins_answer = true;
  bool ends_row = true;
  std::size_t turn = 0;  // Which answer under this id, from 1. A plain record has 0.
  std::optional<std::size_t> answer_tokens{};  // Behind all the texts of its answer.
  std::string_view model{};
  std::string_view replica{};
  Json time{};
  Provenance provenance{};
  std::optional<Findings> findings{};

  // The id, or the place if there is none.
  [[nodiscard]] std::string name() const { return id ? id->text : place.text(); }
  [[nodiscard]] std::string name_as_json() const {
    return id ? id->as_json() : json_string(place.text());
  }
  // Empty if there is no label. Throws Error, with no place, for one that is neither 0 nor 1.
  [[nodiscard]] std::optional<bool> corrupted() const;
};

// A boolean or a 0 or 1, also as a table's cell spells it.
std::optional<bool> truth_of(Json value);
// A whole number, also as a table's cell spells it.
std::optional<std::size_t> count_of(Json value);

}  // namespace cled::records
