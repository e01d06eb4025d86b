#include "wire/event.h"

#include "records/record.h"

namespace cled::wire {

void Usage::update(const Usage& later) {
  if (later.prompt) prompt = later.prompt;
  if (later.answer) answer = later.answer;
  if (later.reasoning) reasoning = later.reasoning;
}

Failure failure_in(Json error) {
  if (error["error"].present()) return failure_in(error["error"]);
  const std::string_view message = (error.is_string() ? error : error["message"]).text();
  if (message.find("token repeat limit") != std::string_view::npos) return Failure::kRepetition;
  // vLLM fails a whole reply, with a 400, if its log-probabilities hold a NaN.
  if (message.starts_with("Out of range float values are not JSON compliant")) return Failure::kNan;
  // llama.cpp's "input" is what the model wrote, such as bytes that are no UTF-8.
  if (message.starts_with("Failed to parse input at pos")) return Failure::kUnparsable;
  if (const auto status = error["code"].count())
    return *status / 100 == 4 ? Failure::kOfRequest : Failure::kOfServer;
  for (const std::string_view name : {error["type"].text(), error["code"].text()}) {
    for (const char* word : {"invalid", "BadRequest", "rate_limit", "quota", "billing", "auth",
                             "permission", "not_found", "exceed", "policy", "filter"}) {
      if (name.find(word) != std::string_view::npos) return Failure::kOfRequest;
    }
  }
  return Failure::kOfServer;
}

Complaint complaint_of(Failure failure) {
  if (failure == Failure::kNan) return Complaint::kNan;
  if (failure == Failure::kUnparsable) return Complaint::kUnparsable;
  return failure == Failure::kRepetition ? Complaint::kRepetition : Complaint::kNone;
}

Event::Choice& Event::choice(std::size_t index) {
  if (choices.empty() || choices.back().index != index) choices.push_back({index});
  return choices.back();
}

void Event::add(Part part, std::string_view text, std::size_t choice) {
  if (!text.empty()) words.push_back({choice, part, std::string(text)});
}

void Event::end_paragraph(Part part) { words.push_back({0, part, {}, true}); }

std::string Event::text_of(Part part) const {
  std::string text;
  for (const Words& piece : words)
    if (piece.part == part) text += piece.text;
  return text;
}

std::string_view Event::finish_reason() const {
  return choices.empty() ? std::string_view() : choices.front().finish_reason;
}

bool names_a_limit(std::string_view finish_reason) {
  return records::finish_reason_named(finish_reason) == FinishReason::kLength ||
         finish_reason == "limit" || finish_reason == "model_context_window_exceeded";
}

}  // namespace cled::wire
