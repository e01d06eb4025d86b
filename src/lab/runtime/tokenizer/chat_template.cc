#include "lab/runtime/tokenizer/chat_template.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/utf8.h"
#include "cled/error.h"
#include "lab/runtime/jinja/template.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab {
namespace {

struct FamilyForm {
  std::string_view before;
  std::string_view after;
  std::string_view mark;  // Every variant has it after the message.
};

// By ChatFamily.
constexpr std::array<FamilyForm, kChatFamilyNames.size()> kFamilyForms = {{
    {"", "", ""},
    {"<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n", "<|im_start|>"},
    {"<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n",
     "<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n", "<|start_header_id|>"},
    {"<s>[INST] ", " [/INST]", "[/INST]"},
    {"<bos><start_of_turn>user\n", "<end_of_turn>\n<start_of_turn>model\n", "<start_of_turn>"},
    {"### Instruction:\n", "\n\n### Response:\n", "### Response:"},
}};

// The variables are those that transformers gives a template.
std::string render_chat(const std::string& source, const JsonFile& config,
                        const std::string& message) {
  using nlohmann::json;
  json variables = {{"messages", json::array({{{"role", "user"}, {"content", message}}})},
                    {"add_generation_prompt", true},
                    {"tools", nullptr},
                    {"documents", nullptr}};
  for (const std::string name : {"bos_token", "eos_token", "unk_token", "pad_token"}) {
    const std::string inner = fmt::format("/{}/content", name);
    if (config.has(name)) variables[name] = config.text(config.has(inner) ? inner : name);
  }
  return jinja::render(source, variables);
}

// Runs the template on a stand-in for the message, bare and then between spaces.
ChatTemplate template_from(const std::string& source, const JsonFile& config) {
  const std::string message = "\uE000Message\uE001";
  const std::string bare = render_chat(source, config, message);
  const std::size_t at = bare.find(message);
  if (at == std::string::npos || at != bare.rfind(message))
    throw Error("it does not write a user's message exactly once");
  ChatTemplate chat{bare.substr(0, at), bare.substr(at + message.size())};
  const std::string spaced = render_chat(source, config, fmt::format(" {} ", message));
  chat.trims = spaced == bare;
  if (!chat.trims && spaced != fmt::format("{} {} {}", chat.before, message, chat.after))
    throw Error("it rewrites a user's message");
  return chat;
}

}  // namespace

ChatTemplate ChatTemplate::of(ChatFamily family) {
  const FamilyForm& form = kFamilyForms[static_cast<std::size_t>(family)];
  return {std::string(form.before), std::string(form.after)};
}

bool ChatTemplate::is_of(ChatFamily family) const {
  return family != ChatFamily::kNone &&
         after.find(kFamilyForms[static_cast<std::size_t>(family)].mark) != std::string::npos;
}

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

  source = Regex("\r\n?").replace(without_byte_order_mark(source), "\n");
  try {
    return template_from(source, files.config);
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}: the chat template \"{:.60}...\" cannot be used: {}; format the inputs "
                    "yourself and pass --no-chat-template",
                    file.string(), source, error.what()));
  }
}

}  // namespace cled::lab
