#include "wire/format.h"

namespace cled::wire {

const Format* format_at(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Format* format : {&kChat, &kChatBatch, &kCompletions, &kResponses, &kMessages,
                               &kOllamaChat, &kOllamaGenerate, &kLlamaCompletion}) {
    if (path.ends_with(format->path_end)) return format;
  }
  return nullptr;
}

bool is_invocation(std::string_view path) { return path.ends_with("/invocations"); }

const Format* format_of_invocation(Json request) {
  if (request["messages"].present()) return &kChat;
  return request["prompt"].present() ? &kCompletions : nullptr;
}

}  // namespace cled::wire
