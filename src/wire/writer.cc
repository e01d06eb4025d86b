#include "wire/writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace cled::wire {

std::string server_event(std::string_view name, std::string_view data) {
  if (name.empty()) return fmt::format("data: {}\n\n", data);
  return fmt::format("event: {}\ndata: {}\n\n", name, data);
}

std::string openai_error(const Problem& problem) {
  return json_object(
      {{"message", json_string(problem.message)},
       {"type", json_string(problem.status < 500 ? "invalid_request_error" : "server_error")},
       {"param", "null"},
       {"code", json_string(problem.code)}});
}

std::string openai_error_body(const Problem& problem) {
  return json_object({{"error", openai_error(problem)}});
}

std::string messages_error_body(const Problem& problem) {
  const std::string error = json_object(
      {{"type", json_string(problem.status < 500 ? "invalid_request_error" : "api_error")},
       {"code", json_string(problem.code)},
       {"message", json_string(problem.message)}});
  return json_object({{"type", json_string("error")}, {"error", error}});
}

std::string cached_within(Json details, const Usage& usage) {
  const std::size_t cached = details["cached_tokens"].count().value_or(0);
  return details.with({{"cached_tokens", json_count(std::min(cached, usage.prompt.value_or(0)))}});
}

void Remainder::gather(const Event& event, bool with_calls) {
  usage.update(event.usage);
  if (!event.finish_reason().empty()) finish_reason = event.finish_reason();
  for (const Event::Choice& choice : event.choices)
    stop_sequence = choice.stop_sequence.value_or(stop_sequence);
  if (!with_calls) return;
  for (const Event::Call& piece : event.calls) {
    Event::Call& call = calls[piece.index];
    if (call.id.empty()) call.id = piece.id;
    if (call.name != piece.name) call.name += piece.name;
    call.arguments += piece.arguments;
  }
}

std::string json_with(std::string_view object, const records::JsonMembers& members) {
  std::string changed = json_object(members);
  read_json(object, [&](Json root) { changed = root.with(members); });
  return changed;
}

}  // namespace cled::wire
