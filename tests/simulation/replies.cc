#include "simulation/replies.h"

#include <fmt/format.h>

#include <set>

#include "wire/framer.h"

namespace cled::simulation {
namespace {

std::string typed(std::string_view type, std::string_view members) {
  return server_event(
      type, fmt::format(R"({{"type":"{}"{}{}}})", type, members.empty() ? "" : ",", members));
}

std::string_view finish_of(const Turn& turn) {
  return turn.is_cut ? "length" : turn.arguments.empty() ? "stop" : "tool_calls";
}

std::string_view stop_reason_of(const Turn& turn) {
  return turn.is_cut ? "max_tokens" : turn.arguments.empty() ? "end_turn" : "tool_use";
}

std::string chat_call(const Turn& turn) {
  return fmt::format(
      R"("tool_calls":[{{"index":0,"id":"c","type":"function","function":{{"name":"weather","arguments":{}}}}}])",
      json_string(turn.arguments));
}

std::string choices(std::size_t id, std::string_view members, std::string_view extra) {
  return fmt::format(R"({{"id":"reply-{}","model":"m","choices":[{{"index":0,{}{}}}]}})", id,
                     members, extra);
}

Pieces openai_stream(bool is_chat, const Turn& turn, std::size_t id, std::string_view extra) {
  Pieces frames;
  const auto add = [&](const std::string& members) {
    frames.push_back(server_event("", choices(id, members, extra)));
  };
  if (is_chat) add(R"("delta":{"role":"assistant"})");
  for (const std::string& piece : turn.reasoning)
    add(R"("delta":{"reasoning":)" + json_string(piece) + '}');
  for (const std::string& piece : turn.content)
    add(is_chat ? R"("delta":{"content":)" + json_string(piece) + '}'
                : R"("text":)" + json_string(piece));
  if (!turn.arguments.empty()) add(R"("delta":{)" + chat_call(turn) + '}');
  add(fmt::format(R"({},"finish_reason":"{}")", is_chat ? R"("delta":{})" : R"("text":"")",
                  finish_of(turn)));
  frames.push_back(server_event("", "[DONE]"));
  return frames;
}

Pieces messages_stream(const Turn& turn, std::size_t id) {
  Pieces frames = {typed(
      "message_start",
      fmt::format(
          R"("message":{{"id":"reply-{}","model":"m","content":[],"usage":{{"input_tokens":9}}}})",
          id))};
  std::size_t index = 0;
  const auto add_block = [&](std::string_view block, std::string_view delta, std::string_view name,
                             const Pieces& pieces) {
    if (pieces.empty()) return;
    frames.push_back(typed("content_block_start",
                           fmt::format(R"("index":{},"content_block":{})", index, block)));
    for (const std::string& piece : pieces)
      frames.push_back(
          typed("content_block_delta", fmt::format(R"("index":{},"delta":{{"type":"{}","{}":{}}})",
                                                   index, delta, name, json_string(piece))));
    frames.push_back(typed("content_block_stop", fmt::format(R"("index":{})", index++)));
  };
  add_block(R"({"type":"thinking","thinking":""})", "thinking_delta", "thinking", turn.reasoning);
  add_block(R"({"type":"text","text":""})", "text_delta", "text", turn.content);
  add_block(R"({"type":"tool_use","id":"c","name":"weather","input":{}})", "input_json_delta",
            "partial_json", turn.arguments.empty() ? Pieces() : Pieces{turn.arguments});
  frames.push_back(typed("message_delta",
                         fmt::format(R"("delta":{{"stop_reason":"{}"}})", stop_reason_of(turn))));
  frames.push_back(typed("message_stop", ""));
  return frames;
}

std::string response_item(Part part, const std::string& text) {
  if (part == Part::kToolCall)
    return fmt::format(
        R"({{"id":"c","type":"function_call","call_id":"c","name":"weather","arguments":{}}})",
        json_string(text));
  const bool reasons = part == Part::kReasoning;
  const std::string content =
      fmt::format(R"({{"type":"{}","text":{}}})", reasons ? "reasoning_text" : "output_text",
                  json_string(text));
  return fmt::format(R"({{"id":"{0}","type":"{0}","content":[{1}]}})",
                     reasons ? "reasoning" : "message", text.empty() ? "" : content);
}

std::vector<std::pair<Part, Pieces>> parts_of(const Turn& turn) {
  std::vector<std::pair<Part, Pieces>> parts = {{Part::kReasoning, turn.reasoning},
                                                {Part::kContent, turn.content}};
  if (!turn.arguments.empty()) parts.emplace_back(Part::kToolCall, Pieces{turn.arguments});
  std::erase_if(parts, [](const auto& part) { return part.second.empty(); });
  return parts;
}

std::string response_of(const Turn& turn, std::size_t id, std::string_view status) {
  Pieces items;
  for (const auto& [part, pieces] : parts_of(turn))
    items.push_back(response_item(part, joined(pieces)));
  return fmt::format(
      R"({{"id":"reply-{}","object":"response","model":"m","store":false,"status":"{}","incomplete_details":{},"output":{}}})",
      id, status, turn.is_cut ? R"({"reason":"max_output_tokens"})" : "null", json_array(items));
}

Pieces responses_stream(const Turn& turn, std::size_t id) {
  constexpr std::string_view kDeltas[] = {"output_text", "reasoning_text",
                                          "function_call_arguments"};
  Pieces frames = {
      typed("response.created", R"("response":)" + response_of({}, id, "in_progress"))};
  std::size_t index = 0;
  for (const auto& [part, pieces] : parts_of(turn)) {
    const std::string at = fmt::format(R"("output_index":{},"content_index":0)", index++);
    const std::string_view name = kDeltas[static_cast<std::size_t>(part)];
    frames.push_back(
        typed("response.output_item.added", at + R"(,"item":)" + response_item(part, "")));
    if (part != Part::kToolCall)
      frames.push_back(typed("response.content_part.added",
                             fmt::format(R"({},"part":{{"type":"{}","text":""}})", at, name)));
    for (const std::string& piece : pieces)
      frames.push_back(
          typed(fmt::format("response.{}.delta", name), at + R"(,"delta":)" + json_string(piece)));
    frames.push_back(typed("response.output_item.done",
                           at + R"(,"item":)" + response_item(part, joined(pieces))));
  }
  const std::string status = turn.is_cut ? "incomplete" : "completed";
  frames.push_back(typed("response." + status, R"("response":)" + response_of(turn, id, status)));
  return frames;
}

// Of Ollama's APIs and llama.cpp's own, where a whole reply looks like a last event.
std::string plain_event(const Format& format, const Turn& turn, bool is_last) {
  const std::string content = json_string(joined(turn.content));
  if (&format == &kLlamaCompletion)
    return fmt::format(R"({{"content":{},"stop":{},"stop_type":"{}"}})", content, is_last,
                       !is_last      ? "none"
                       : turn.is_cut ? "limit"
                                     : "eos");
  const std::string thinking = json_string(joined(turn.reasoning));
  const std::string ending =
      is_last ? fmt::format(R"("done":true,"done_reason":"{}")", turn.is_cut ? "length" : "stop")
              : R"("done":false)";
  if (&format == &kOllamaGenerate)
    return fmt::format(R"({{"response":{},"thinking":{},{}}})", content, thinking, ending);
  const std::string call =
      turn.arguments.empty()
          ? ""
          : R"({"function":{"name":"weather","arguments":)" + turn.arguments + "}}";
  return fmt::format(
      R"({{"message":{{"role":"assistant","content":{},"thinking":{},"tool_calls":[{}]}},{}}})",
      content, thinking, call, ending);
}

Pieces plain_stream(const Format& format, const Turn& turn) {
  Pieces frames;
  const auto add = [&](const Turn& piece, bool is_last) {
    const std::string data = plain_event(format, piece, is_last);
    frames.push_back(format.framing == Framing::kLines ? data + '\n' : server_event("", data));
  };
  for (const std::string& piece : turn.reasoning) add({{piece}, {}, {}}, false);
  for (const std::string& piece : turn.content) add({{}, {piece}, {}}, false);
  if (!turn.arguments.empty()) add({{}, {}, turn.arguments}, false);
  add({{}, {}, {}, turn.is_cut}, true);
  return frames;
}

void take(const Event& event, Received& got) {
  if (event.repeats) return;
  got.reasoning += event.text_of(Part::kReasoning);
  got.content += event.text_of(Part::kContent);
  for (const Event::Call& call : event.calls)
    if (!call.repeats || got.arguments.empty())
      got.arguments += call.arguments == "{}" ? "" : call.arguments;
}

}  // namespace

Pieces tokens_of(std::string_view text) {
  Pieces tokens;
  while (!text.empty()) {
    const std::size_t end = std::min(text.size(), text.find(' ', 1));
    tokens.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return tokens;
}

std::string joined(const Pieces& pieces) { return fmt::format("{}", fmt::join(pieces, "")); }

Pieces stream_of(const Format& format, const Turn& turn, std::size_t id, std::string_view extra) {
  if (&format == &kChat || &format == &kCompletions)
    return openai_stream(&format == &kChat, turn, id, extra);
  if (&format == &kMessages) return messages_stream(turn, id);
  return &format == &kResponses ? responses_stream(turn, id) : plain_stream(format, turn);
}

std::string whole_of(const Format& format, const Turn& turn, std::size_t id,
                     std::string_view extra) {
  const std::string content = json_string(joined(turn.content));
  const std::string reasoning = json_string(joined(turn.reasoning));
  if (&format == &kResponses)
    return response_of(turn, id, turn.is_cut ? "incomplete" : "completed");
  if (&format == &kMessages) {
    Pieces blocks;
    if (!turn.reasoning.empty())
      blocks.push_back(R"({"type":"thinking","thinking":)" + reasoning + '}');
    if (!turn.content.empty()) blocks.push_back(R"({"type":"text","text":)" + content + '}');
    if (!turn.arguments.empty())
      blocks.push_back(R"({"type":"tool_use","name":"weather","input":)" + turn.arguments + '}');
    return fmt::format(R"({{"type":"message","content":{},"stop_reason":"{}"}})",
                       json_array(blocks), stop_reason_of(turn));
  }
  if (&format != &kChat && &format != &kCompletions) return plain_event(format, turn, true);
  const std::string said =
      &format == &kCompletions
          ? R"("text":)" + content
          : fmt::format(R"("message":{{"content":{},"reasoning":{}{}}})", content, reasoning,
                        turn.arguments.empty() ? "" : ',' + chat_call(turn));
  return choices(id, fmt::format(R"({},"finish_reason":"{}")", said, finish_of(turn)), extra);
}

std::string error_event_of(const Format& format) {
  const std::string error =
      R"({"type":"error","error":{"type":"api_error","code":500,"message":"the engine died"}})";
  if (format.framing == Framing::kLines) return "{\"error\":\"the engine died\"}\n";
  return server_event(&format == &kMessages ? "error" : "", error);
}

Received received_in(const Format& format, std::string_view body, bool streamed) {
  Received got;
  if (!streamed) {
    read_json(body, [&](Json root) {
      Event event;
      format.read_whole(root, event);
      take(event, got);
      got.has_ended = true;
    });
    return got;
  }
  Framer framer(format.framing);
  framer.feed(body);
  std::set<std::string> ids;
  int open_blocks = 0;
  for (Frame frame; framer.next(frame);) {
    if (frame.data.empty()) continue;
    if (got.has_ended || got.has_error) got.malformation = "an event follows the last one";
    if (frame.data == "[DONE]") {
      got.has_ended = true;
      continue;
    }
    bool is_json = false;
    read_json(frame.data, [&](Json root) {
      is_json = true;
      got.verdict = root["cled"].copy();
      got.has_error |= root["error"].present() || root["type"].text() == "error" ||
                       root["type"].text() == "response.failed";
      if (got.has_error) return;
      Event event;
      format.read_event(root, event);
      take(event, got);
      got.has_ended |= event.last || root["stop"].is(true);
      for (const Json id : {root["id"], root["message"]["id"], root["response"]["id"]})
        if (id.present()) ids.emplace(id.text());
      const std::string_view type = root["type"].text();
      open_blocks +=
          (type == "content_block_start" ? 1 : 0) - (type == "content_block_stop" ? 1 : 0);
      if (open_blocks < 0 || open_blocks > 1 || (event.last && open_blocks != 0))
        got.malformation = "its blocks do not pair";
    });
    if (!is_json) got.malformation = "an event is not JSON";
  }
  if (ids.size() > 1) got.malformation = "it has two ids";
  if (framer.waiting_bytes() > 0 || (!got.has_ended && !got.has_error))
    got.malformation = "it has no ending";
  return got;
}

}  // namespace cled::simulation
