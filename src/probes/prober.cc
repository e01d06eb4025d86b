#include "probes/prober.h"

#include <algorithm>
#include <cmath>

#include "base/names.h"

namespace cled::serving {
namespace {

// Many first words are likely after these, and each draws on other knowledge.
const Prompts kOpenPrompts = {
    "Name a large animal, and say where it lives.", "Write a Python function that sorts a list.",
    "Wie spät ist es in Berlin, wenn es in London 9 Uhr ist?", "What is 17 times 23, and why?"};

// A healthy model is sure of these, so that noise seldom changes a word.
const Prompts kClosedPrompts = {"What is the capital of France?",
                                "Count from one to ten in words.",
                                "Who wrote Romeo and Juliet?",
                                "Translate into German: Good morning, my friend.",
                                "What is 12 plus 30?",
                                "Which planet is the largest?",
                                "List the days of the week.",
                                "Repeat this exactly: seven green owls, 4821."};

const Prompts kEssayPrompts = {"Explain in detail how rain forms.",
                               "Describe in detail how a printing press works.",
                               "Write a long letter to a friend about a journey by train.",
                               "Explain in detail why the seasons change."};

// What servers refuse. Each is left out alone before any is left out with another.
enum : unsigned { kBypass = 1, kManyLogprobs = 2, kLogprobs = 4, kOldLimit = 8, kTemperature = 16 };
constexpr unsigned kDialects[] = {0,
                                  kBypass,
                                  kManyLogprobs,
                                  kLogprobs,
                                  kOldLimit,
                                  kTemperature,
                                  kBypass | kManyLogprobs | kOldLimit,
                                  kBypass | kLogprobs,
                                  kBypass | kLogprobs | kOldLimit,
                                  kBypass | kLogprobs | kOldLimit | kTemperature};

Step step_in(Json token, Completion& completion) {
  Step step{std::string(token["token"].text()), {}};
  for (const Json one : token["top_logprobs"].items()) {
    const double logprob = one["logprob"].number().value_or(NAN);
    // Pieces of characters may read alike.
    if (std::isfinite(logprob) &&
        std::ranges::count(step.likeliest, one["token"].text(), &Logprob::token) == 0)
      step.likeliest.push_back({std::string(one["token"].text()), logprob});
  }
  if (step.likeliest.empty() && !token["top_logprobs"].items().empty())
    completion.flag = name_in(kComplaintNames, Complaint::kNan);
  std::ranges::stable_sort(step.likeliest, std::greater(), &Logprob::logprob);
  return step;
}

Complaint complaint_in_error(const Reply& reply) {
  Complaint complaint = Complaint::kNone;
  if (!reply.ok())
    read_json(reply.body, [&](Json error) { complaint = complaint_of(failure_in(error)); });
  // A parser may also fail on a healthy answer that the limit has cut, so only peers can tell.
  return complaint == Complaint::kUnparsable ? Complaint::kNone : complaint;
}

}  // namespace

Prompts prompts_for(Method method, const Baseline* baseline) {
  Prompts prompts;
  const auto add_keys = [&prompts](const auto& by_prompt) {
    for (const auto& entry : by_prompt) prompts.push_back(entry.first);
  };
  if (baseline != nullptr)
    method == Method::kText ? add_keys(baseline->print.answers)
                            : add_keys(baseline->print.openings);
  if (!prompts.empty()) return prompts;
  return method == Method::kText ? kClosedPrompts : kOpenPrompts;
}

const Prompts& essay_prompts() { return kEssayPrompts; }

std::string Prober::request_for(const Probe& probe, unsigned left_out) const {
  const auto keeps = [left_out](unsigned part) { return (left_out & part) == 0; };
  const std::string& model = probe.model.empty() ? target.model : probe.model;
  records::JsonMembers members = {
      {"model", model.empty() ? "" : json_string(model)},
      {"messages", json_array({json_object(
                       {{"role", json_string("user")}, {"content", json_string(probe.prompt)}})})},
      {keeps(kOldLimit) ? "max_tokens" : "max_completion_tokens", json_count(probe.tokens)}};
  if (keeps(kTemperature)) members.push_back({"temperature", probe.samples ? "0.7" : "0"});
  if (keeps(kLogprobs) && probe.wants_logprobs)
    members.insert(members.end(),
                   {{"logprobs", "true"}, {"top_logprobs", keeps(kManyLogprobs) ? "20" : "5"}});
  if (keeps(kBypass) && !probe.uses_the_cache)
    std::ranges::copy(target.cache_bypass(), std::back_inserter(members));
  members.insert(members.end(), probe.more.begin(), probe.more.end());
  return json_object(members);
}

Completion Prober::completion_in(const Reply& reply, const std::string& request,
                                 const Probe& probe) {
  const records::JsonDocument asked(request);
  const Question question = kChat.read_request(asked.root());
  judge::Reading reading(kChat, question, *checking_, question.streamed);
  reading.feed(reply.body);
  reading.finish();
  const judge::Answer& answer = reading.answer();
  if (!answer.recognised()) throw ProbeFailed("its reply is no chat completion; check the URL");
  if (probe.inspect) probe.inspect(answer);
  target.tokens += answer.usage.prompt.value_or(probe.prompt.size() / 4) +
                   answer.usage.answer.value_or(answer.bytes() / 4);

  Completion completion;
  for (const Part part : {Part::kReasoning, Part::kContent})
    if (const judge::Text* text = answer.text(part)) completion.text += text->kept;
  if (const judge::Text* text = answer.flagged_text(); text != nullptr && text->flag) {
    completion.flag = text->flag->kind;
    completion.is_certainly_bad = text->flag->strict;
  }
  if (target.upstream.backend->counts_prompts && answer.usage.prompt > 0U)
    completion.prompt_tokens = answer.usage.prompt;
  read_json(reply.body, [&completion](Json root) {
    for (const Json token : root["choices"].item(0)["logprobs"]["content"].items())
      completion.steps.push_back(step_in(token, completion));
    for (const Json cached :
         {root["timings"]["cache_n"], root["usage"]["prompt_tokens_details"]["cached_tokens"]})
      if (cached.count()) completion.cached_tokens = cached.count();
  });
  return completion;
}

Job<Completion> Prober::complete(Probe probe) {
  for (const unsigned* next = kDialects;; ++next) {
    const bool learns = !dialect_ && probe.wants_logprobs && probe.more.empty();
    const unsigned left_out = dialect_.value_or(*next);
    const std::string request = request_for(probe, left_out);
    Job<Reply> call = target.ask("/v1/chat/completions", request, probe.times_as_patient);
    Reply reply = co_await call;
    if (const Complaint complaint = complaint_in_error(reply); complaint != Complaint::kNone) {
      Completion damaged;
      damaged.flag = name_in(kComplaintNames, complaint);
      damaged.is_certainly_bad = true;
      co_return damaged;
    }
    if (reply.ok() && learns) dialect_ = left_out;
    if (reply.ok()) co_return completion_in(reply, request, probe);
    const bool refuses_a_field = reply.head.status == 400 || reply.head.status == 422;
    if (refuses_a_field && !dialect_ && probe.more.empty() && next + 1 != std::end(kDialects))
      continue;
    const std::string why = problem_in(reply);
    throw ProbeFailed(why, std::move(reply));
  }
}

Job<> Prober::fail_with(Reply error) {
  for (const std::string& prompt : kOpenPrompts) {
    const Probe plain{.prompt = prompt, .wants_logprobs = false, .uses_the_cache = true};
    Job<Completion> job = complete(plain);
    try {
      co_await job;
    } catch (const ProbeFailed& failure) {
      if (failure.reply.head.status != 500 || !target.is_its_own(failure.reply)) throw;
      continue;
    }
    throw ProbeFailed("it answered 500 to a probe, though not to a plain request",
                      std::move(error));
  }
  const std::string why = problem_in(error);
  throw ProbeFailed(why, std::move(error), true);
}

Job<Fingerprint> Prober::take_openings(Prompts prompts) {
  constexpr std::size_t kMostTokens = 8 * kOpeningTokens;
  Fingerprint print;
  std::vector<Reply> errors;
  for (std::string& prompt : prompts) {
    Completion& opening = print.openings[prompt];
    // A reasoning model opens with the same words for every prompt.
    for (Probe probe{prompt}; probe.tokens <= kMostTokens; probe.tokens *= 8) {
      Job<Completion> job = complete(probe);
      try {
        opening = co_await job;
      } catch (const ProbeFailed& failure) {
        // llama.cpp fails so on garbage that it cannot parse. The other prompts still tell.
        if (failure.reply.head.status != 500) throw;
        errors.push_back(failure.reply);
        break;
      }
      if (opening.steps.size() < probe.tokens || !opening.flag.empty() ||
          !std::ranges::all_of(opening.steps, &Step::is_certain))
        break;
      probe.times_as_patient = 4;
    }
  }
  if (errors.size() == prompts.size()) {
    Job<> failure = fail_with(errors.front());
    co_await failure;
  }
  co_return print;
}

Job<Fingerprint> Prober::take_answers(Prompts prompts) {
  constexpr std::size_t kAnswerTokens = 8;
  Fingerprint print;
  for (const std::string& prompt : prompts) {
    const Probe probe{prompt, kAnswerTokens, false};
    Job<Completion> job = complete(probe);
    Reply error;
    try {
      const Completion answer = co_await job;
      print.answers[prompt] = answer.text;
      continue;
    } catch (const ProbeFailed& failure) {
      if (failure.reply.head.status != 500) throw;
      error = failure.reply;
    }
    Job<> failure = fail_with(std::move(error));
    co_await failure;
  }
  co_return print;
}

Job<> Prober::add_answers(Fingerprint& print, Prompts prompts) {
  if ((dialect_.value_or(0) & kTemperature) != 0)
    throw ProbeFailed(
        "it gives no log-probabilities and takes no temperature, so its answers cannot be "
        "compared");
  Job<Fingerprint> job = take_answers(std::move(prompts));
  Fingerprint taken = co_await job;
  std::map<std::string, std::string>& answers = taken.answers;
  // As from a model that hides its reasoning, or opens it with the same words.
  const auto is_the_first = [&answers](const auto& entry) {
    return entry.second == answers.begin()->second;
  };
  if (!print.has_telling_logprobs() && print.damage().empty() && answers.size() > 1 &&
      std::ranges::all_of(answers, is_the_first))
    throw ProbeFailed(
        "its answers all begin alike and have no log-probabilities, so they show nothing");
  print.answers = std::move(answers);
}

Job<bool> Prober::writes_badly(int needed, std::string fixed_output, std::string model) {
  int left = static_cast<int>(kEssayPrompts.size());
  for (const std::string& prompt : kEssayPrompts) {
    if (needed == 0 || left-- < needed) break;
    Job<Completion> job = complete({.prompt = prompt,
                                    .tokens = 400,
                                    .wants_logprobs = false,
                                    .samples = true,
                                    .times_as_patient = 12,
                                    .model = model});
    const Completion answer = co_await job;
    if (!answer.flag.empty() || (!fixed_output.empty() && answer.text.starts_with(fixed_output)))
      --needed;
  }
  co_return needed == 0;
}

}  // namespace cled::serving
