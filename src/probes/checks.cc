#include "probes/checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <numeric>

#include "judge/form.h"
#include "probes/filler.h"

namespace cled::serving {
namespace {

constexpr auto kPassed = CheckResult::Verdict::kPassed;
constexpr auto kFailed = CheckResult::Verdict::kFailed;
constexpr auto kSkipped = CheckResult::Verdict::kSkipped;

// Nothing fails that was not seen in so many tries of as many prompts.
constexpr std::size_t kTries = 3;
constexpr std::size_t kAnswerTokens = 48;
constexpr std::size_t kPrefixTokens = 600;
constexpr std::size_t kBytesOfAToken = 4;

bool is_refusal(const ProbeFailed& failure) {
  const unsigned status = failure.reply.head.status;
  return status == 400 || status == 413 || status == 422;
}

std::string after_notes(std::string notes, std::size_t question) {
  return notes.append("\n\nPut those notes aside. ")
      .append(essay_prompts()[question % essay_prompts().size()]);
}

// How an answer is worse than the same one under easier conditions, or nothing.
std::string change_from(const Completion& easy, const Completion& hard, double tolerance) {
  if (easy.flag.empty() && !hard.flag.empty()) return "is flagged as " + hard.flag;
  if (const std::optional<double> moved = distance(easy, hard))
    return *moved > tolerance ? "moves by " + distance_text(*moved, Method::kLogprobs) : "";
  // Noise may change a later word, but hardly the first ones of every prompt.
  constexpr std::size_t kFirstBytes = 8;
  return easy.text.substr(0, kFirstBytes) != hard.text.substr(0, kFirstBytes) ? "begins otherwise"
                                                                              : "";
}

std::vector<std::size_t> ladder_for(const Target& target, const CheckLimits& limits) {
  std::size_t most = limits.context_tokens;
  if (target.context_tokens > 0) most = std::min(most, target.context_tokens);
  most -= std::min(most / 2, most / 32 + 2 * kAnswerTokens);
  std::vector<std::size_t> rungs;
  for (std::size_t tokens = 256; tokens + tokens / 8 < most; tokens *= 2) rungs.push_back(tokens);
  rungs.push_back(most);
  return rungs;
}

Job<CheckResult> check_context(Prober& prober, CheckLimits limits) {
  double bytes_of_a_token = kBytesOfAToken;
  std::size_t good = 0;
  for (const std::size_t rung : ladder_for(prober.target, limits)) {
    std::string fault;
    std::size_t tokens = rung;
    for (std::size_t tries = 0; tries < kTries && (tries == 0 || !fault.empty()); ++tries) {
      Probe probe{
          after_notes(
              filler(prober.target.dispatcher->chance,
                     static_cast<std::size_t>(bytes_of_a_token * static_cast<double>(rung)) - 200),
              tries),
          kAnswerTokens};
      probe.times_as_patient = 2 + static_cast<int>(rung / 2048);
      try {
        Job<Completion> job = prober.complete(probe);
        const Completion answer = co_await job;
        fault = answer.flag.empty() ? "" : "are flagged as " + answer.flag;
        tokens = answer.prompt_tokens.value_or(rung);
        bytes_of_a_token = std::clamp(
            static_cast<double>(probe.prompt.size()) / static_cast<double>(tokens), 2.0, 6.0);
      } catch (const ProbeFailed& failure) {
        if (good > 0 && is_refusal(failure))
          co_return CheckResult(kPassed,
                                fmt::format("sound up to {} tokens; it refuses {}", good, rung));
        if (good == 0 || failure.reply.head.status != 500) throw;
        fault = "end in a 500";
      }
    }
    if (!fault.empty())
      co_return CheckResult(
          kFailed, fmt::format("answers {} at {} tokens{}", fault, tokens,
                               good > 0 ? fmt::format(", and are sound at {}", good) : ""));
    good = tokens;
  }
  co_return CheckResult(kPassed, fmt::format("sound up to {} tokens", good));
}

// New notes are in no cache, so the first answer is fresh and the second is not.
Job<CheckResult> check_cache(Prober& prober, CheckLimits limits) {
  std::string change;
  for (std::size_t tries = 0; tries < kTries; ++tries) {
    Probe probe{after_notes(
        filler(prober.target.dispatcher->chance, kPrefixTokens * kBytesOfAToken), tries)};
    probe.uses_the_cache = true;
    Job<Completion> job = prober.complete(probe);
    const Completion fresh = co_await job;
    job = prober.complete(probe);
    const Completion cached = co_await job;
    change = change_from(fresh, cached, limits.tolerance);
    if (!change.empty()) continue;
    if (cached.cached_tokens == 0U) co_return CheckResult(kSkipped, "it took nothing from a cache");
    co_return CheckResult(kPassed, "a cached prefix gives the answer of a fresh one");
  }
  co_return CheckResult(kFailed, "after a cached prefix, the answer " + change);
}

constexpr const char* kPasswords[] = {"quokka",    "zeppelin", "marzipan", "obsidian",
                                      "xylophone", "kumquat",  "fjord",    "sphinx"};

std::string load_prompt(std::size_t index) {
  return fmt::format(
      "Write two sentences about a shop that is called The Golden {0}. Use the word {0}.",
      kPasswords[index]);
}

Job<CheckResult> check_load(Prober& prober, CheckLimits limits) {
  constexpr std::size_t kCount = std::size(kPasswords);
  constexpr std::size_t kRounds = 4;
  const auto ask = [&prober](std::size_t index) {
    return prober.complete(
        {.prompt = load_prompt(index), .tokens = 2 * kOpeningTokens, .times_as_patient = 4});
  };
  std::vector<Completion> alone;
  for (std::size_t i = 0; i < kCount; ++i) {
    Job<Completion> job = ask(i);
    Completion answer = co_await job;
    alone.push_back(std::move(answer));
  }
  // Such faults come and go, so two bad rounds are enough. One changed answer is not a bad round.
  std::string earlier;
  for (std::size_t round = 0; round < kRounds && (round < 2 || !earlier.empty()); ++round) {
    std::vector<Job<Completion>> jobs;
    for (std::size_t i = 0; i < kCount; ++i) jobs.push_back(ask(i));
    std::string fault;
    std::size_t changed = 0;
    for (std::size_t i = 0; i < kCount; ++i) {
      const Completion answer = co_await jobs[i];
      for (std::size_t other = 0; other < kCount; ++other) {
        if (other != i && mentions(answer.text, kPasswords[other]) &&
            !mentions(alone[i].text, kPasswords[other]))
          fault = "holds another request's words";
      }
      const std::string change = change_from(alone[i], answer, 2 * limits.tolerance);
      if (fault.empty() && !change.empty() && (++changed >= 2 || !answer.steps.empty()))
        fault = change;
    }
    if (!fault.empty() && !earlier.empty())
      co_return CheckResult(kFailed, fmt::format("among {} at once, an answer {}", kCount, fault));
    if (!fault.empty()) earlier = fault;
  }
  co_return CheckResult(kPassed, fmt::format("{} answers at once are as they are alone", kCount));
}

// A strict tool has a grammar, which keeps a weak model's call short.
std::string weather_tool(bool is_strict) {
  return fmt::format(
      R"([{{"type":"function","function":{{"name":"get_weather","description":"Gives the weather in a city.",{})"
      R"("parameters":{{"type":"object","properties":{{"city":{{"type":"string","enum":["Lima","Oslo","Cairo"]}}}},)"
      R"("required":["city"],"additionalProperties":false}}}}}}])",
      is_strict ? R"("strict":true,)" : "");
}

constexpr const char* kCities[] = {"Lima", "Oslo", "Cairo"};

// What the server made of one request with a tool on offer.
struct ToolTurn {
  std::string arguments;
  bool called = false;
  bool cut_short = false;
  bool leaked = false;  // A call that a parser should have understood is in the content.
  std::string flag;
};

Job<ToolTurn> ask_with_a_tool(Prober& prober, std::size_t city, bool must_call, bool streamed) {
  ToolTurn turn;
  Probe probe{fmt::format("What is the weather in {}? Use the tool.", kCities[city]), 256, false};
  probe.times_as_patient = 8;
  probe.more = {{"tools", weather_tool(must_call)},
                {"stream", streamed ? "true" : ""},
                {"tool_choice", must_call ? R"("required")" : ""}};
  probe.inspect = [&turn, city](const judge::Answer& answer) {
    turn.called = answer.has_calls();
    turn.cut_short = answer.cut_short();
    for (const auto& [place, text] : answer.texts()) {
      if (place.part == Part::kToolCall) turn.arguments += boost::erase_all_copy(text.kept, " ");
      // A weak model may name a wrong tool or leave an argument out, but that is no fault.
      if (place.part == Part::kToolCall && text.flag &&
          (text.flag->kind == "broken_json" || text.flag->kind == "leaked_markup"))
        turn.flag = text.flag->kind;
      if (place.part != Part::kContent || !answer.call_syntax_from()) continue;
      const std::string call = text.kept.substr(answer.call_syntax_from().value_or(0));
      const std::size_t brace = call.find('{');
      turn.leaked = !turn.cut_short && mentions(call, "get_weather") &&
                    mentions(call, kCities[city]) &&
                    (brace == std::string::npos ||
                     records::is_json(call.substr(brace, call.rfind('}') + 1 - brace)));
    }
  };
  Job<Completion> job = prober.complete(std::move(probe));
  co_await job;
  co_return turn;
}

std::string fault_between(const ToolTurn& whole, const ToolTurn& streamed) {
  for (const auto& [turn, how] : {std::pair(&whole, "whole"), std::pair(&streamed, "streamed")}) {
    if (turn->leaked) return fmt::format("a {} call is left in the content, unparsed", how);
    if (!turn->flag.empty())
      return fmt::format("the arguments of a {} call are flagged as {}", how, turn->flag);
  }
  if (whole.cut_short || streamed.cut_short) return {};
  if (whole.called != streamed.called)
    return fmt::format("a call is lost in a {} reply", whole.called ? "streamed" : "whole");
  return whole.arguments != streamed.arguments ? "a call has other arguments when it is streamed"
                                               : "";
}

Job<CheckResult> check_tools(Prober& prober, CheckLimits /*limits*/) {
  bool has_called = false;
  bool takes_tools = false;
  // A model that is too weak to call by itself can still be made to.
  for (const bool must_call : {false, true}) {
    std::string fault;
    try {
      for (std::size_t city = 0; city < kTries && (city == 0 || !fault.empty()); ++city) {
        Job<ToolTurn> job = ask_with_a_tool(prober, city, must_call, false);
        const ToolTurn whole = co_await job;
        job = ask_with_a_tool(prober, city, must_call, true);
        const ToolTurn streamed = co_await job;
        fault = fault_between(whole, streamed);
        has_called |= whole.called && !whole.cut_short;
        takes_tools = true;
      }
    } catch (const ProbeFailed& failure) {
      if (!is_refusal(failure)) throw;
      fault.clear();
    }
    if (!fault.empty()) co_return CheckResult(kFailed, fault);
  }
  if (has_called) co_return CheckResult(kPassed, "calls are parsed, whole and streamed");
  co_return CheckResult(kSkipped,
                        takes_tools ? "the model made no whole call" : "it refuses tools");
}

constexpr Check kChecks[] = {
    {"context",
     [](const Target& target, const CheckLimits& limits) {
       const std::vector<std::size_t> rungs = ladder_for(target, limits);
       return std::accumulate(rungs.begin(), rungs.end(), rungs.size() * kAnswerTokens);
     },
     check_context},
    {"cache",
     [](const Target&, const CheckLimits&) { return 2 * (kPrefixTokens + kOpeningTokens); },
     check_cache},
    {"load", [](const Target&, const CheckLimits&) { return 3 * std::size(kPasswords) * 80; },
     check_load},
    {"tools", [](const Target&, const CheckLimits&) { return std::size_t{4} * 300; }, check_tools},
};

}  // namespace

Job<CheckResult> Check::run(Prober& prober, CheckLimits limits) const {
  try {
    Job<CheckResult> job = steps(prober, limits);
    co_return co_await job;
  } catch (const ProbeFailed& failure) {
    co_return CheckResult(CheckResult::Verdict::kError, failure.what());
  }
}

ChosenChecks checks_named(std::string_view names) {
  std::vector<std::string> given;
  boost::split(given, boost::to_lower_copy(std::string(names)), boost::is_any_of(", "),
               boost::token_compress_on);
  const bool all = std::erase(given, "all") > 0;
  ChosenChecks chosen{std::erase(given, "short") > 0 || all, {}};
  for (const Check& check : kChecks)
    if (std::erase(given, check.name) > 0 || all) chosen.others.push_back(&check);
  if (!given.empty())
    throw Error(fmt::format(
        "no check is called \"{}\"; use short, context, cache, load, tools or all", given.front()));
  return chosen;
}

}  // namespace cled::serving
