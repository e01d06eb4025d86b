#include "lab/runtime/tokenizer/chat_template.h"

#include <fmt/core.h>

#include "base/files.h"
#include "cled/error.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

// Spaces are optional, as in Jinja. The group is the default system message.
constexpr std::string_view kChatMl =
    R"(\A(?:\{% if not add_generation_prompt is defined %}\{% set add_generation_prompt = false %}\{% endif %})?)"
    R"(\{% for message in messages %})"
    R"((?:\{% if loop\.first and messages\[0]\['role'] != 'system' %}\{\{ '([^'\\]*)' }}\{% endif %})?)"
    R"(\{\{ '<\|im_start\|>' \+ message\['role'] \+ '\n' \+ message\['content'] \+ '<\|im_end\|>' \+ '\n' }})"
    R"(\{% endfor %}\{% if add_generation_prompt %}\{\{ '<\|im_start\|>assistant\n' }}\{% endif %}\n*\z)";

}  // namespace

std::optional<ChatTemplate> read_chat_template(const TokenizerFiles& files) {
  auto file = files.folder / "chat_template.jinja";
  std::string source;
  if (exists(file)) {
    source = read_file(file, kMaxJsonFileBytes);
  } else if (files.config.has("chat_template")) {
    file = files.folder / "tokenizer_config.json";
    source = files.config.text(files.config.has("/chat_template/0") ? "/chat_template/0/template"
                                                                    : "chat_template");
  } else {
    return std::nullopt;
  }

  source = Regex(R"(\A\x{feff})").replace(Regex(R"(\r\n|\\n)").replace(source, "\n"), "");
  const Regex chat_ml(Regex(" ").replace(kChatMl, " *"));
  if (!chat_ml.matches(source)) {
    throw Error(fmt::format(
        "{}: the chat template \"{:.60}...\" is not supported, only ChatML is; format the "
        "inputs yourself and pass --no-chat-template",
        file.string(), source));
  }
  return ChatTemplate{chat_ml.replace(source, "$1") + "<|im_start|>user\n",
                      "<|im_end|>\n<|im_start|>assistant\n"};
}

}  // namespace cled::lab
