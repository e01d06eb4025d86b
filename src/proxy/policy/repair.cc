#include "proxy/policy/repair.h"

#include <fmt/core.h>

#include <random>

#include "base/names.h"
#include "judge/form.h"

namespace cled::proxy {
namespace {

// A sampled answer may begin with the same few words again, but hardly with more.
constexpr std::size_t kRepeatableBytes = 256;

bool may_repeat(std::size_t content_bytes, const Question& question) {
  return (question.greedy || content_bytes <= kRepeatableBytes) && !question.echoes;
}

bool is_a_loop(std::string_view kind) {
  return kind == "repetition" || kind == "white_space" ||
         kind == name_in(kComplaintNames, Complaint::kRepetition) ||
         kind == name_in(kComplaintNames, Complaint::kUnfinished);
}

}  // namespace

Repair::Repair(const Format& format, const Question& question, const Reading* reading,
               const Flag* flag, Backend first_backend)
    : question_(question), loops_(flag != nullptr && is_a_loop(flag->kind)) {
  if (reading == nullptr || !reading->taken().has_events) return;
  const Answer& answer = reading->answer();
  progress_ = reading->taken();
  // Hosted APIs verify the reasoning that a client sends back, and half of one would fail.
  const bool verified =
      (&format == &kMessages || &format == &kResponses) && !is_self_hosted(first_backend);
  sealed_ = progress_.past_words || question.choices() > 1 || answer.lost_events ||
            answer.bytes() > kMaxKeptBytes || (verified && progress_.reasons);
  if (sealed_) return;
  shown_ = reading->shown();
  if (first_backend == Backend::kOllama) shown_.prompt_tokens.reset();  // It only guesses at first.
  const Text* content = answer.text(Part::kContent);
  if (content == nullptr) return;
  const std::string_view rest = std::string_view(content->kept).substr(shown_.prefix().size());
  wants_calls_ = (flag != nullptr && flag->kind == kLeakedCall) ||
                 (answer.has_calls() && content->bytes == shown_.content.size());
  // Then a continuation could not be told from a server that begins again.
  periodic_ = rest.starts_with(shown_.prefix().substr(0, rest.size())) && !rest.empty();
}

std::vector<std::optional<Join>> Repair::joins_at(Backend backend) const {
  if (!progress_.has_events) return {std::nullopt};
  if (sealed_) return {};
  if (shown_.prefix().empty() && !question_.echoes) return {Join::kFollows};
  if (wants_calls_) return {Join::kCalls};
  std::vector<std::optional<Join>> joins;
  if (is_self_hosted(backend) && !question_.has_grammar && (!periodic_ || question_.echoes))
    joins.emplace_back(Join::kContinues);
  if (may_repeat(periodic_ ? 0 : shown_.content.size(), question_))
    joins.emplace_back(Join::kRepeats);
  return joins;
}

std::vector<Way> Repair::ways_at(Backend backend, const Draft& request) const {
  std::vector<Way> ways;
  for (const std::optional<Join> join : joins_at(backend)) {
    if (join == Join::kContinues) {
      ways = ways_to_continue(backend, request, question_, shown_);
    } else {
      ways.push_back({request, join});
    }
  }
  return ways;
}

bool may_repair_after(std::size_t content_bytes, const Question& question, bool can_continue) {
  return question.choices() == 1 &&
         (content_bytes == 0 || question.offers_tools() || may_repeat(content_bytes, question) ||
          (can_continue && !question.has_grammar));
}

bool vary_sampling(Draft& request, Backend backend, const Settings& settings) {
  const Json seed = request.setting("seed");
  const bool reseeds = seed.present() || is_self_hosted(backend);
  if (reseeds) {
    std::random_device chance;
    std::size_t fresh = chance() >> 1;  // Some servers take only 31 bits.
    if (seed.count() == fresh) fresh ^= 1;
    request.set_setting("seed", json_count(fresh));
  }
  const std::optional<double> temperature = request.setting("temperature").number();
  const bool warms = temperature && *temperature < settings.loop_temperature;
  if (warms) request.set_setting("temperature", fmt::format("{}", settings.loop_temperature));
  return reseeds || warms;
}

}  // namespace cled::proxy
