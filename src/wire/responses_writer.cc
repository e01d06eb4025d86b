// Writes the streams of OpenAI's Responses API.
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "wire/writer.h"

namespace cled::wire {
namespace {

// What an item's words are called in each of its events.
struct WordsKind {
  std::string_view item;
  std::string_view text_event;
  std::string_view part_event;
  std::string_view part;
  std::string_view list;
  std::string_view index;
};

constexpr WordsKind kOutputText = {"message",     "output_text", "content_part",
                                   "output_text", "content",     "content_index"};
constexpr WordsKind kReasoningText = {"reasoning",      "reasoning_text", "content_part",
                                      "reasoning_text", "content",        "content_index"};
constexpr WordsKind kSummaryText = {
    "reasoning", "reasoning_summary_text", "reasoning_summary_part", "summary_text",
    "summary",   "summary_index"};

// An item of the output, as far as the client has it.
struct Item {
  std::string json;
  std::string id;
  const WordsKind* kind;  // Null unless it holds words.
  bool done = false;
  std::vector<std::string> parts{};
  // Of the part under way.
  bool part_open = false;
  bool text_open = false;
  std::string text{};

  [[nodiscard]] std::string part() const {
    return json_object({{"type", json_string(kind->part)},
                        {"text", json_string(text)},
                        {"annotations", kind == &kOutputText ? "[]" : ""}});
  }
};

std::string fresh_id(std::string_view prefix) {
  std::random_device chance;
  return fmt::format("{}_{:08x}{:08x}{:08x}", prefix, chance(), chance(), chance());
}

std::string_view id_of_item(Json item) {
  return item[item["id"].present() ? "id" : "call_id"].text();
}

const WordsKind* kind_of_item(Json item) {
  if (item["type"].text() == "message") return &kOutputText;
  return item["type"].text() == "reasoning" ? &kReasoningText : nullptr;
}

// It follows its own events as it does the upstream's, so one function knows what each changes.
class ResponseWriter final : public Writer {
 public:
  void follow(std::string_view data) override {
    read_json(data, [this](Json event) { follow_event(event); });
  }

  std::string write(const Event& event, Json source) override {
    const std::string_view type = source["type"].text();
    if (type == "response.created" && response_.empty()) emit("created", {}, source);
    for (const Event::Words& words : event.words)
      if (!words.text.empty()) add_words(words, source);
    remainder_.gather(event, type.empty());
    if (event.last) {
      end(source["response"]);
    } else if (type.starts_with("response.")) {
      copy_call(type.substr(type.find('.') + 1), source);
    }
    return std::exchange(out_, {});
  }

  // The specification's event has no "error", but Python's client raises on nothing else.
  std::string error(const Problem& problem) override {
    return server_event("error", json_object({{"type", R"("error")"},
                                              {"code", json_string(problem.code)},
                                              {"message", json_string(problem.message)},
                                              {"param", "null"},
                                              {"sequence_number", json_count(sequence_)},
                                              {"error", openai_error(problem)}}));
  }

 private:
  // llama.cpp gives no indices, and others no ids.
  Item* item_of(Json event) {
    const std::string_view id =
        event["item"].present() ? id_of_item(event["item"]) : event["item_id"].text();
    const auto latest = std::ranges::find(items_.rbegin(), items_.rend(), id, &Item::id);
    if (latest != items_.rend()) return &*latest;
    return items_.empty() ? nullptr : &items_.back();
  }

  void follow_event(Json event) {
    const std::string_view type = event["type"].text();
    sequence_ = event["sequence_number"].count().value_or(sequence_) + 1;
    // Past this, no stream is resumed.
    if (kept_ > 2 * kMaxKeptBytes && out_.empty()) return;
    if (type == "response.created") response_ = event["response"].copy();
    if (const Json item = event["item"]; type == "response.output_item.added") {
      items_.push_back({item.as_json(), std::string(id_of_item(item)), kind_of_item(item)});
      kept_ += items_.back().json.size();
    } else if (Item* found = item_of(event); found != nullptr) {
      follow_item(type, event, *found);
    }
  }

  void follow_item(std::string_view type, Json event, Item& item) {
    if (type == "response.output_item.done") {
      item.json = event["item"].as_json();
      item.done = true;
    }
    if (item.kind == nullptr) return;
    if (type.starts_with("response.reasoning_summary_")) item.kind = &kSummaryText;
    if (type.ends_with("_part.added")) {
      item.part_open = item.text_open = true;
    } else if (type.ends_with("_text.delta")) {
      item.text_open = true;
      item.text += event["delta"].text();
      kept_ += event["delta"].text().size();
    } else if (type.ends_with("_text.done")) {
      item.text_open = false;
      item.parts.push_back(item.part());
      item.text.clear();
    } else if (type.ends_with("_part.done")) {
      item.part_open = false;
    }
  }

  void emit(std::string_view name, records::JsonMembers members, Json source = {}) {
    const std::string type = fmt::format("response.{}", name);
    members.insert(members.begin(),
                   {{"type", json_string(type)}, {"sequence_number", json_count(sequence_)}});
    const std::string data = source.with(members);
    out_ += server_event(type, data);
    follow(data);
  }

  void emit_for(std::size_t index, std::string_view name, records::JsonMembers members) {
    members.push_back({"item_id", json_string(items_[index].id)});
    members.push_back({"output_index", json_count(index)});
    emit(name, std::move(members));
  }

  void open_item(std::string item) {
    close_items();
    emit("output_item.added",
         {{"output_index", json_count(items_.size())}, {"item", std::move(item)}});
  }

  void close_item(std::size_t index, std::string_view status, records::JsonMembers members) {
    members.push_back({"status", json_string(status)});
    emit("output_item.done",
         {{"output_index", json_count(index)}, {"item", json_with(items_[index].json, members)}});
  }

  void close_items(std::string_view status = "completed") {
    for (std::size_t index = 0; index < items_.size(); ++index) {
      const Item& item = items_[index];
      if (item.done || item.kind == nullptr) continue;
      const WordsKind& kind = *item.kind;
      if (item.text_open) {
        emit_for(index, fmt::format("{}.done", kind.text_event),
                 {{kind.index, json_count(item.parts.size())},
                  {"text", json_string(item.text)},
                  {"logprobs", &kind == &kOutputText ? "[]" : ""}});
      }
      if (item.part_open && !item.parts.empty()) {
        emit_for(index, fmt::format("{}.done", kind.part_event),
                 {{kind.index, json_count(item.parts.size() - 1)}, {"part", item.parts.back()}});
      }
      close_item(index, index + 1 == items_.size() ? status : "completed",
                 {{kind.list, json_array(item.parts)}});
    }
  }

  // An item of words stays open until another begins, so the two replies share one.
  void add_words(const Event::Words& words, Json source) {
    const bool thinks = words.part == Part::kReasoning;
    const auto takes_them = [thinks](const Item& item) {
      return !item.done && item.kind != nullptr && (item.kind != &kOutputText) == thinks &&
             (item.text_open || !item.part_open);
    };
    if (items_.empty() || !takes_them(items_.back())) {
      open_item(json_object({{"id", json_string(fresh_id(thinks ? "rs" : "msg"))},
                             {"type", json_string((thinks ? kReasoningText : kOutputText).item)},
                             {"status", R"("in_progress")"},
                             {"role", thinks ? "" : R"("assistant")"},
                             {"summary", thinks ? "[]" : ""},
                             {"content", "[]"}}));
    }
    const Item& item = items_.back();
    const records::JsonMember place{item.kind->index, json_count(item.parts.size())};
    if (!item.text_open) {
      emit_for(items_.size() - 1, fmt::format("{}.added", item.kind->part_event),
               {place, {"part", item.part()}});
    }
    const bool has_logprobs = source["logprobs"].present() && source["delta"].text() == words.text;
    emit_for(items_.size() - 1, fmt::format("{}.delta", item.kind->text_event),
             {place,
              {"delta", json_string(words.text)},
              {"logprobs", has_logprobs ? source["logprobs"].copy()
                           : thinks     ? ""
                                        : "[]"}});
  }

  // The events of a call change only in where they stand.
  void copy_call(std::string_view name, Json source) {
    const Json item = source["item"];
    if (item.present() ? kind_of_item(item) != nullptr
                       : name.find("_call") == std::string_view::npos)
      return;
    if (name == "output_item.added") return open_item(item.copy());
    if (const Item* found = item_of(source); found != nullptr && found->kind == nullptr)
      emit(name, {{"output_index", json_count(found - items_.data())}}, source);
  }

  void add_call(const Event::Call& call) {
    open_item(json_object({{"id", json_string(fresh_id("fc"))},
                           {"type", R"("function_call")"},
                           {"status", R"("in_progress")"},
                           {"call_id", json_string(call.id)},
                           {"name", json_string(call.name)},
                           {"arguments", R"("")"}}));
    const std::size_t index = items_.size() - 1;
    const std::string arguments = json_string(call.arguments);
    emit_for(index, "function_call_arguments.delta", {{"delta", arguments}});
    emit_for(index, "function_call_arguments.done",
             {{"name", json_string(call.name)}, {"arguments", arguments}});
    close_item(index, "completed", {{"arguments", arguments}});
  }

  void end(Json given) {
    for (const auto& [index, call] : remainder_.calls) add_call(call);
    const bool cut = names_a_limit(remainder_.finish_reason);
    const std::string_view status = cut ? "incomplete" : "completed";
    close_items(status);
    std::vector<std::string> output;
    for (const Item& item : items_) output.push_back(item.json);
    const Usage& usage = remainder_.usage;
    const std::string counts = json_object(
        {{"input_tokens", json_count(usage.prompt.value_or(0))},
         {"input_tokens_details", cached_within(given["usage"]["input_tokens_details"], usage)},
         {"output_tokens", json_count(usage.answer.value_or(0))},
         {"output_tokens_details",
          json_object({{"reasoning_tokens", json_count(usage.reasoning.value_or(0))}})},
         {"total_tokens", json_count(usage.prompt.value_or(0) + usage.answer.value_or(0))}});
    // The first reply's start describes the client's request, where it has the member.
    std::string response = response_;
    read_json(response_, [&](Json first) {
      records::JsonMembers members = {
          {"status", json_string(status)},
          {"incomplete_details", cut ? R"({"reason":"max_output_tokens"})" : "null"},
          {"output", json_array(output)},
          {"usage", counts}};
      for (const char* name : {"created_at", "completed_at", "model"})
        if (!first[name].present()) members.push_back({name, given[name].copy()});
      response = first.with(members);
    });
    emit(status, {{"response", response}});
  }

  std::size_t sequence_ = 0;
  std::string response_;
  std::vector<Item> items_;
  std::size_t kept_ = 0;
  Remainder remainder_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Writer> responses_writer(const Question& /*question*/) {
  return std::make_unique<ResponseWriter>();
}

}  // namespace cled::wire
