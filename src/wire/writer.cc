#include "wire/writer.h"

#include <fmt/core.h>

#include <algorithm>

namespace cled::wire {

std::string server_event(std::string_view name, std::string_view data) {
  if (name.empty()) return fmt::format("data: {}\n\n", data);
  return fmt::format("event: {}\ndata: {}\n\n", name, data);
}

std::string openai_error(const Problem& problem) {
  return fmt::format(R"({{"message":{},"type":"{}","param":null,"code":"{}"}})",
                     json_string(problem.message),
                     problem.status < 500 ? "invalid_request_error" : "server_error", problem.code);
}

std::string openai_error_body(const Problem& problem) {
  return json_object({{"error", openai_error(problem)}});
}

std::string messages_error_body(const Problem& problem) {
  return fmt::format(R"({{"type":"error","error":{{"type":"{}","code":"{}","message":{}}}}})",
                     problem.status < 500 ? "invalid_request_error" : "api_error", problem.code,
                     json_string(problem.message));
}

std::string cached_within(Json details, const Usage& usage) {
  const std::size_t cached = details["cached_tokens"].count().value_or(0);
  return details.with({{"cached_tokens", json_count(std::min(cached, usage.prompt.value_or(0)))}});
}

void Remainder::gather(const Event& event, bool with_calls) {
  usage.update(event.usage);
  if (!event.finish_reason().empty()) finish_reason = event.finish_reason();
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
