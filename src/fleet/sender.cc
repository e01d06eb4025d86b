#include "fleet/sender.h"

#include "backends/keys.h"

namespace cled::serving {
namespace {

std::uint64_t hash_on(std::uint64_t hash, std::string_view more) {
  const std::uint64_t mixed = (hash ^ std::hash<std::string_view>()(more)) * 0x9e3779b97f4a7c15;
  return std::max<std::uint64_t>(1, mixed ^ mixed >> 29);
}

std::string_view first_text_in(Json content) {
  const std::vector<Json> parts = content.items();
  return parts.empty() ? content.text() : parts.front()["text"].text();
}

std::string_view system_prompt_in(Json request) {
  for (const char* name : {"system", "instructions"})
    if (request[name].present()) return first_text_in(request[name]);
  for (const Json turn : request[request["input"].is_array() ? "input" : "messages"].items()) {
    const std::string_view role = turn["role"].text();
    if (role == "system" || role == "developer") return first_text_in(turn["content"]);
    if (role == "user") break;
  }
  return {};
}

}  // namespace

std::string both_ends(std::string_view text) {
  constexpr std::size_t kEnd = 512;
  if (text.size() <= 2 * kEnd) return std::string(text);
  return std::string(text.substr(0, kEnd)).append(text.substr(text.size() - kEnd));
}

Sender::Sender(const Head& head, std::string_view address, Json request, const Question& question)
    : credentials(credentials_of(head)),
      key(key_of(head)),
      system_prompt(both_ends(system_prompt_in(request))) {
  constexpr std::size_t kNamingBytes = 64;  // Dates and names come later in a system prompt.
  constexpr std::size_t kReplyBytes = 256;
  const std::string_view forwarded = head.get("X-Forwarded-For");
  if (!forwarded.empty()) address = forwarded.substr(0, forwarded.find(','));
  owner = hash_on(1, key.empty() ? address : key);
  client = hash_on(owner, std::string_view(system_prompt).substr(0, kNamingBytes));

  const std::string_view prompt = question.prompts.front();
  const bool has_more = prompt.size() > question.opening.size();
  is_first_turn = !has_more || question.latest_turn_at == 0;
  opening = hash_on(1, question.opening);
  conversation =
      has_more ? hash_on(opening, prompt.substr(question.opening.size(), kReplyBytes)) : opening;
  // Question::opening is cut short behind a very long system prompt.
  topic = question.opening.size() < (1U << 16)
              ? conversation
              : hash_on(conversation, both_ends(question.last_turn));
}

}  // namespace cled::serving
