#include "wire/as_chat.h"

#include <fmt/core.h>

namespace cled::wire {
namespace {

class ChatRequest {
 public:
  explicit ChatRequest(Json request) : request_(request) {}

  void read_messages() {
    add_message("system", request_["system"]);
    for (const Json message : request_["messages"].items()) {
      for (const Json block : message["content"].items()) {
        const std::string_view type = block["type"].text();
        if (type == "tool_use") add_call(block["id"], block["name"], block["input"].as_json());
        if (type == "tool_result") add_result(block["tool_use_id"], block["content"]);
        if (type == "thinking") reasoning_ += block["thinking"].text();
      }
      add_message(message["role"].text(), message["content"]);
    }
    for (const Json tool : request_["tools"].items()) add_tool(tool, tool["input_schema"]);
  }

  void read_responses() {
    whole_ = !request_["previous_response_id"].present();
    add_message("system", request_["instructions"]);
    if (request_["input"].is_string()) add_message("user", request_["input"]);
    Json words;  // The assistant's, which share a message with the calls after them.
    for (const Json item : request_["input"].items()) {
      const std::string_view type = item["type"].text();
      const std::string_view role = item["role"].text();
      if (type == "function_call") {
        add_call(item["call_id"], item["name"], item["arguments"].text());
        continue;
      }
      if (words.present() || !calls_.empty()) add_message("assistant", std::exchange(words, {}));
      if (type == "function_call_output") {
        add_result(item["call_id"], item["output"]);
      } else if (type == "reasoning") {
        for (const Json part : item["content"].items()) reasoning_ += part["text"].text();
      } else if (role == "assistant") {
        words = item["content"];
      } else {
        whole_ &= !role.empty();
        add_message(role == "developer" ? "system" : role, item["content"]);
      }
    }
    add_message("assistant", words);
    for (const Json tool : request_["tools"].items()) add_tool(tool, tool["parameters"]);
  }

  // Also for a completion, which Ollama takes for a user's turn.
  void read_plain_turns() {
    whole_ = request_["suffix"].text().empty() && request_["tools"].items().empty();
    add_message("user", request_["prompt"]);
    for (const Json message : request_["messages"].items())
      add_message(message["role"].text(), message["content"]);
  }

  [[nodiscard]] std::optional<std::string> json(Json settings) const {
    if (!whole_) return std::nullopt;
    const Json choice = request_["tool_choice"];
    const bool no_calls = (choice.is_object() ? choice["type"] : choice).text() == "none";
    records::JsonMembers members = {
        {"messages", json_array(messages_)},
        {"tools", tools_.empty() ? "" : json_array(tools_)},
        {"tool_choice", no_calls && !tools_.empty() ? R"("none")" : ""},
        {"reasoning_effort",
         request_[request_["reasoning"].present() ? "reasoning" : "output_config"]["effort"]
             .copy()},
        {"chat_template_kwargs", template_options()},
        {"stop", settings[settings["stop"].present() ? "stop" : "stop_sequences"].copy()},
        {"stream", "true"},
        {"stream_options", R"({"include_usage":true})"}};
    std::optional<std::size_t> limit;
    for (const std::string_view name : kTokenLimits)
      if (settings[name].count() > 0U) limit = settings[name].count();
    members.push_back({"max_tokens", json_count(limit)});
    for (const char* name : {"model", "cache_salt", "priority", "parallel_tool_calls"})
      members.push_back({name, request_[name].copy()});
    for (const char* name : {"temperature", "top_p", "top_k", "min_p", "seed", "presence_penalty",
                             "frequency_penalty", "repetition_penalty", "repeat_penalty"}) {
      members.push_back({name, settings[name].copy()});
    }
    return json_object(members);
  }

 private:
  // Chat has no switch for thinking, but the templates do.
  [[nodiscard]] std::string template_options() const {
    const Json given = request_["chat_template_kwargs"];
    const std::string_view thinking = request_["thinking"]["type"].text();
    if (given["enable_thinking"].present() || (thinking.empty() && !request_["think"].present()))
      return given.copy();
    return given.with({{"enable_thinking",
                        thinking == "disabled" || request_["think"].is(false) ? "false" : "true"}});
  }

  static std::string image_url(Json part) {
    const Json source = part["source"];
    if (source["data"].present())
      return fmt::format("data:{};base64,{}", source["media_type"].text(), source["data"].text());
    return std::string((source.present() ? source["url"] : part["image_url"]).text());
  }

  // Empty if it has no words or pictures.
  std::string content_of(Json content) {
    if (!content.is_array()) return content.copy();
    std::vector<std::string> parts;
    std::string only_text;
    for (const Json part : content.items()) {
      const std::string_view type = part["type"].text();
      if (part["text"].is_string()) {
        only_text = part["text"].copy();
        parts.push_back(json_object({{"type", R"("text")"}, {"text", only_text}}));
      } else if (type.ends_with("image") && !image_url(part).empty()) {
        parts.push_back(
            json_object({{"type", R"("image_url")"},
                         {"image_url", json_object({{"url", json_string(image_url(part))}})}}));
      } else {
        whole_ &= type == "tool_use" || type == "tool_result" || type.ends_with("thinking");
      }
    }
    return parts.empty() || (parts.size() == 1 && !only_text.empty()) ? only_text
                                                                      : json_array(parts);
  }

  // With the calls and the reasoning that were added since the last one.
  void add_message(std::string_view role, Json content) {
    const std::string words = content_of(content);
    if (words.empty() && calls_.empty()) return;
    const std::string reasoning = reasoning_.empty() ? "" : json_string(reasoning_);
    messages_.push_back(json_object({{"role", json_string(role)},
                                     {"content", words},
                                     {"reasoning", reasoning},
                                     {"reasoning_content", reasoning},
                                     {"tool_calls", calls_.empty() ? "" : json_array(calls_)}}));
    calls_.clear();
    reasoning_.clear();
  }

  static std::string function_of(const records::JsonMembers& function, Json id) {
    return json_object(
        {{"id", id.copy()}, {"type", R"("function")"}, {"function", json_object(function)}});
  }

  void add_call(Json id, Json name, std::string_view arguments) {
    calls_.push_back(
        function_of({{"name", name.copy()}, {"arguments", json_string(arguments)}}, id));
  }

  void add_result(Json id, Json content) {
    const std::string words = content_of(content);
    messages_.push_back(json_object({{"role", R"("tool")"},
                                     {"tool_call_id", id.copy()},
                                     {"content", words.empty() ? R"("")" : words}}));
  }

  void add_tool(Json tool, Json schema) {
    const std::string_view type = tool["type"].text();
    whole_ &= schema.present() || type == "function";
    tools_.push_back(function_of({{"name", tool["name"].copy()},
                                  {"description", tool["description"].copy()},
                                  {"parameters", schema.copy()}},
                                 {}));
  }

  Json request_;
  bool whole_ = true;
  std::vector<std::string> messages_;
  std::vector<std::string> tools_;
  std::vector<std::string> calls_;
  std::string reasoning_;
};

}  // namespace

std::optional<std::string> as_chat_request(const Format& format, Json request) {
  ChatRequest chat(request);
  if (&format == &kMessages) {
    chat.read_messages();
  } else if (&format == &kResponses) {
    chat.read_responses();
  } else {
    chat.read_plain_turns();
  }
  return chat.json(format.settings().empty() ? request : request[format.settings()]);
}

}  // namespace cled::wire
