#include "proxy/wire/format.h"

#include <fmt/core.h>

#include "records/json_fields.h"

namespace cled::proxy {

const Format* format_at(std::string_view path) {
  if (path.ends_with('/')) path.remove_suffix(1);
  for (const Format* format :
       {&kChat, &kCompletions, &kResponses, &kMessages, &kOllamaChat, &kOllamaGenerate}) {
    if (path.ends_with(format->path_end)) return format;
  }
  return nullptr;
}

std::string openai_error(const Problem& problem) {
  return fmt::format(R"({{"message":{},"type":"{}","param":null,"code":"{}"}})",
                     records::json_string(problem.message),
                     problem.status < 500 ? "invalid_request_error" : "server_error", problem.code);
}

std::string openai_error_body(const Problem& problem) {
  return fmt::format(R"({{"error":{}}})", openai_error(problem));
}

}  // namespace cled::proxy
