#include "wire/format.h"

namespace cled::wire {

const Format* format_at(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Format* format : {&kChat, &kCompletions, &kResponses, &kMessages, &kOllamaChat,
                               &kOllamaGenerate, &kLlamaCompletion}) {
    if (path.ends_with(format->path_end)) return format;
  }
  return nullptr;
}

}  // namespace cled::wire
