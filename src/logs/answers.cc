#include "logs/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "judge/answer.h"

namespace cled::logs {
namespace {

constexpr std::string_view kTruncated = "(litellm_truncated ";

// LiteLLM stores only the start and the end of a long text. Returns whether this is such a text.
bool mend_excerpt(std::string& text) {
  const std::size_t mark = text.find(kTruncated);
  if (mark == std::string::npos) return false;
  constexpr std::size_t kLongestWord = 40;
  constexpr std::string_view kMarkEnd = ") ...";
  const std::size_t rest = text.find(kMarkEnd, mark);
  std::string_view start = std::string_view(text).substr(0, mark);
  std::string_view end =
      rest == std::string::npos ? "" : std::string_view(text).substr(rest + kMarkEnd.size());
  if (start.ends_with("... ")) start.remove_suffix(4);
  // Half a word would look like damage.
  if (const std::size_t at = start.find_last_of(" \n");
      at != std::string_view::npos && start.size() - at < kLongestWord)
    start = start.substr(0, at);
  end.remove_prefix(end.substr(0, kLongestWord).find_first_of(" \n") + 1);
  const std::string ends = fmt::format("{}{}{}", start, end.empty() ? "" : "\n\n", end);
  // Those of JSON do not fit together.
  text = ends.starts_with('{') || ends.starts_with('[')
             ? records::json_object({{"excerpt", records::json_string(ends)}})
             : ends;
  return true;
}

}  // namespace

Json Answers::parsed_view(std::string_view json) try {
  return documents_.emplace_front(json).root();
} catch (const Error&) {
  return {};
}

Json Answers::opened(Json value) {
  const std::string_view text = value.text();
  if (!text.starts_with('{') && !text.starts_with('[')) return value;
  if (last_opened_.first != text.data()) last_opened_ = {text.data(), parsed_view(text)};
  return last_opened_.second.present() ? last_opened_.second : value;
}

Json Answers::parsed(std::string json) { return parsed_view(keep(std::move(json))); }

std::string_view Answers::keep(std::string text) {
  return text.empty() ? std::string_view() : strings_.emplace_front(std::move(text));
}

wire::Question& Answers::keep(wire::Question question) {
  return questions_.emplace_front(std::move(question));
}

void Answers::distrust_tokens_from(std::size_t record) {
  for (; record < records.size(); ++record) records[record].ending.tokens.reset();
}

void Answers::add(const wire::Question& question, wire::Event reply, Origin& origin, bool is_part) {
  const bool is_redacted = std::ranges::any_of(reply.words, [](const auto& words) {
    return words.text == "redacted-by-litellm" || words.text == "__REDACTED__" ||
           words.text == "[REDACTED]";
  });
  if (is_redacted || question.wants_no_answer) return;
  judge::Answer answer(question);
  answer.lost_events = is_part;
  for (wire::Event::Words& words : reply.words) answer.lost_events |= mend_excerpt(words.text);
  for (wire::Event::Call& call : reply.calls) answer.lost_events |= mend_excerpt(call.arguments);
  answer.take(reply);
  answer.conclude();

  auto texts = answer.take_texts();
  const bool is_alone =
      !texts.empty() && texts.begin()->first.choice == texts.rbegin()->first.choice;
  std::size_t turns = 1;
  std::size_t first = records.size();
  for (std::size_t choice = 0; auto& [place, text] : texts) {
    if (text.blank && !text.flag) continue;
    if (std::exchange(choice, place.choice) != place.choice) first = records.size();
    records::Record& record = records.emplace_back(text.as_record());
    record.text = keep(std::move(text.kept));
    record.findings->fault = keep(std::string(record.findings->fault));
    if (record.prompt.find(kTruncated) != std::string_view::npos) record.prompt = {};
    turns = choice + 1;
    record.id = origin.id;
    record.turn = origin.turn + turns;
    if (is_alone && !is_part) record.answer_tokens = reply.usage.answer;
    record.model = origin.model;
    record.replica = origin.replica;
    record.time = origin.time;
    record.provenance = asked;
    record.provenance.has_more = answer.has_more(choice) || answer.lost_events;
    record.provenance.choice = origin.reply["choices"].item(choice);
    // In the order in which they were written.
    if (place.part == wire::Part::kReasoning) std::swap(records[first], record);
    records.back().begins_answer = false;
    records[first].begins_answer = true;
  }
  origin.turn += turns;
}

}  // namespace cled::logs
