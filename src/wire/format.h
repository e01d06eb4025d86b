#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "wire/event.h"
#include "wire/question.h"
#include "wire/writer.h"

namespace cled::wire {

enum class Framing { kEvents, kLines };

// One API that generates text. Its readers keep no state, and take JSON of any shape.
struct Format {
  std::string_view path_end;
  Framing framing;
  Question (*read_request)(Json request);
  void (*read_whole)(Json body, Event& event);
  void (*read_event)(Json data, Event& event);
  std::string (*error_body)(const Problem& problem);
  // The question must outlive the writer.
  std::unique_ptr<Writer> (*make_writer)(const Question& question);

  // The member of a request that holds the settings of sampling, unless the request itself does.
  [[nodiscard]] std::string_view settings() const {
    return framing == Framing::kLines ? "options" : "";
  }
};

extern const Format kChat, kChatBatch, kCompletions, kResponses, kMessages, kOllamaChat,
    kOllamaGenerate, kLlamaCompletion;

// Parts of a whole reply, which logs also keep on their own.
void read_response_item(Json item, Event& event);
Complaint complaint_in(Json choice);

// Null for any other route.
const Format* format_at(std::string_view path);

// SageMaker's route, where the request's shape tells the API.
bool is_invocation(std::string_view path);
// Null if it generates nothing.
const Format* format_of_invocation(Json request);

}  // namespace cled::wire
