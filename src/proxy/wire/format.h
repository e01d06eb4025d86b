#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "proxy/wire/answer.h"
#include "proxy/wire/question.h"

namespace cled::proxy {

// An error of cled's own, for a client.
struct Problem {
  unsigned status;
  std::string_view code;
  std::string message;
};

enum class Framing { kEvents, kLines };

// One API that generates text.
struct Format {
  std::string_view path_end;
  Framing framing;
  Question (*read_request)(Json request);
  void (*read_whole)(Json body, Answer& answer);
  void (*read_event)(Json event, Answer& answer);
  std::string (*error_body)(const Problem& problem);
  // What the API's clients raise on, after `events` other events.
  std::string (*error_event)(const Problem& problem, std::size_t events);
};

extern const Format kChat, kCompletions, kResponses, kMessages, kOllamaChat, kOllamaGenerate;

// Null for any other route.
const Format* format_at(std::string_view path);

// The object that OpenAI's APIs put under "error".
std::string openai_error(const Problem& problem);
std::string openai_error_body(const Problem& problem);

}  // namespace cled::proxy
