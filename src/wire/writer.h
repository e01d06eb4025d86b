#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "records/json_document.h"
#include "wire/event.h"
#include "wire/question.h"

namespace cled::wire {

using records::json_array;
using records::json_count;
using records::json_object;
using records::json_string;

// Of a reply's text. Past it, the reply is neither resumed nor checked for its form.
inline constexpr std::size_t kMaxKeptBytes = 4 << 20;

// An error of cled's own, for a client.
struct Problem {
  unsigned status;
  std::string_view code;
  std::string message;
};

// Writes what cled adds to one client's stream, so that it stays one well-formed stream.
class Writer {
 public:
  virtual ~Writer() = default;

  // Learns from the data of an event that the client gets as the upstream wrote it.
  virtual void follow(std::string_view data) = 0;
  // Carries the stream on with an event of another reply, which has one choice and any format.
  // `source` is what the event was read from. In the writer's own format, what else it holds is
  // kept.
  virtual std::string write(const Event& event, Json source) = 0;
  // What the API's clients raise on.
  virtual std::string error(const Problem& problem) = 0;
  // What they ignore.
  virtual std::string keep_alive() { return ": keep-alive\n\n"; }
};

std::unique_ptr<Writer> chat_writer(const Question& question);
std::unique_ptr<Writer> completions_writer(const Question& question);
std::unique_ptr<Writer> responses_writer(const Question& question);
std::unique_ptr<Writer> messages_writer(const Question& question);

// A server-sent event. With no name it has only data.
std::string server_event(std::string_view name, std::string_view data);

// The object that OpenAI's APIs put under "error".
std::string openai_error(const Problem& problem);
std::string openai_error_body(const Problem& problem);
std::string messages_error_body(const Problem& problem);

// The member of a usage object that details a count, with its cached tokens kept within the prompt.
std::string cached_within(Json details, const Usage& usage);

// What a writer gathers from another format's events, to write at the end.
struct Remainder {
  std::map<std::size_t, Event::Call> calls;
  std::string finish_reason;
  std::string stop_sequence;
  Usage usage;

  void gather(const Event& event, bool with_calls);
};

// Calls `read` with the root of `json`, unless that is not JSON.
template <typename Read>
void read_json(std::string_view json, Read read) {
  std::optional<records::JsonDocument> document;
  try {
    document.emplace(json);
  } catch (const Error&) {
    return;
  }
  read(document->root());
}

// As Json::with, for an object that is text, or for none.
std::string json_with(std::string_view object, const records::JsonMembers& members);

}  // namespace cled::wire
