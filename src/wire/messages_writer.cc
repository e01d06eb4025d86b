// Writes the streams of Anthropic's Messages API.
#include <algorithm>

#include "wire/writer.h"

namespace cled::wire {
namespace {

class MessageWriter final : public Writer {
 public:
  void follow(std::string_view data) override {
    // Deltas are most events, and change nothing here. Inside a string the marks would be escaped.
    if (data.find(R"("content_block_delta")") != std::string_view::npos) return;
    read_json(data, [this](Json event) {
      const std::string_view type = event["type"].text();
      if (type == "message_start") {
        const Json usage = event["message"]["usage"];
        started_ = true;
        cached_ = usage["cache_read_input_tokens"].count().value_or(0) +
                  usage["cache_creation_input_tokens"].count().value_or(0);
      } else if (type == "content_block_start") {
        open_.push_back({blocks_++, std::string(event["content_block"]["type"].text())});
      } else if (type == "content_block_stop") {
        std::erase_if(open_, [&](const Block& one) { return event["index"].count() == one.index; });
      }
    });
  }

  std::string write(const Event& event, Json source) override {
    const std::string_view type = source["type"].text();
    if (type == "message_start" && !std::exchange(started_, true))
      emit(type, {{"message", source["message"].copy()}});
    for (const Event::Words& words : event.words)
      if (!words.text.empty()) add_words(words);
    remainder_.gather(event, type.empty());
    if (type == "message_delta") last_delta_ = source["delta"].copy();
    if (type.starts_with("content_block_")) copy_other_blocks(source);
    if (event.last) end();
    return std::exchange(out_, {});
  }

  std::string error(const Problem& problem) override {
    return server_event("error", messages_error_body(problem));
  }

 private:
  struct Block {
    std::size_t index;
    std::string type;
  };

  void emit(std::string_view type, records::JsonMembers members) {
    members.insert(members.begin(), {"type", json_string(type)});
    out_ += server_event(type, json_object(members));
  }

  void close_blocks() {
    for (const Block& block : std::exchange(open_, {}))
      emit("content_block_stop", {{"index", json_count(block.index)}});
  }

  void open_block(std::string_view type, std::string block) {
    close_blocks();
    emit("content_block_start",
         {{"index", json_count(blocks_)}, {"content_block", std::move(block)}});
    open_.push_back({blocks_++, std::string(type)});
  }

  [[nodiscard]] bool is_in(std::string_view type) const {
    return !open_.empty() && open_.back().type == type;
  }

  void add_delta(std::string delta) {
    emit("content_block_delta",
         {{"index", json_count(open_.back().index)}, {"delta", std::move(delta)}});
  }

  // A block of words stays open until another begins, so the two replies share one.
  void add_words(const Event::Words& words) {
    const bool thinks = words.part == Part::kReasoning;
    const std::string type = thinks ? "thinking" : "text";
    if (!is_in(type)) {
      open_block(type, json_object({{"type", json_string(type)},
                                    {type, R"("")"},
                                    {"signature", thinks ? R"("")" : ""}}));
    }
    add_delta(
        json_object({{"type", json_string(type + "_delta")}, {type, json_string(words.text)}}));
  }

  void copy_other_blocks(Json source) {
    const std::string_view block = source["content_block"]["type"].text();
    const std::string_view delta = source["delta"]["type"].text();
    if (!block.empty() && block != "text" && block != "thinking")
      open_block(block, source["content_block"].copy());
    if ((delta == "input_json_delta" && is_in("tool_use")) ||
        (delta == "signature_delta" && is_in("thinking")) ||
        (delta == "citations_delta" && is_in("text"))) {
      add_delta(source["delta"].copy());
    }
  }

  void end() {
    for (const auto& [index, call] : remainder_.calls) {
      open_block("tool_use", json_object({{"type", R"("tool_use")"},
                                          {"id", json_string(call.id)},
                                          {"name", json_string(call.name)},
                                          {"input", "{}"}}));
      add_delta(json_object(
          {{"type", R"("input_json_delta")"}, {"partial_json", json_string(call.arguments)}}));
    }
    close_blocks();
    if (last_delta_.empty()) {
      std::string_view reason = remainder_.calls.empty() ? "end_turn" : "tool_use";
      const std::string& stop = remainder_.stop_sequence;
      if (!stop.empty()) reason = "stop_sequence";
      if (names_a_limit(remainder_.finish_reason)) reason = "max_tokens";
      last_delta_ = json_object({{"stop_reason", json_string(reason)},
                                 {"stop_sequence", stop.empty() ? "null" : json_string(stop)}});
    }
    Usage usage = remainder_.usage;
    if (usage.prompt) *usage.prompt -= std::min(*usage.prompt, cached_);
    emit("message_delta",
         {{"delta", last_delta_},
          {"usage", json_object({{"input_tokens", json_count(usage.prompt)},
                                 {"output_tokens", json_count(usage.answer.value_or(0))}})}});
    emit("message_stop", {});
  }

  bool started_ = false;
  std::size_t cached_ = 0;  // Of the prompt's tokens, as the stream's start counted them.
  std::size_t blocks_ = 0;
  std::vector<Block> open_;  // llama.cpp closes them all at the end.
  Remainder remainder_;
  std::string last_delta_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Writer> messages_writer(const Question& /*question*/) {
  return std::make_unique<MessageWriter>();
}

}  // namespace cled::wire
