#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "judge/text.h"
#include "proxy/http/fetcher.h"
#include "proxy/policy/upstream.h"
#include "proxy/probe/fingerprint.h"

namespace cled::proxy {

using namespace judge;

// A replica to probe, with what has been learnt of how to ask it.
struct Target {
  // What servers refuse is left out step by step.
  enum class Dialect { kFull, kFewLogprobs, kNoLogprobs, kNoTemperature };

  // Its key or its probe key goes with each request, and never a client's.
  Upstream upstream;
  std::string replica_header{};  // If it is behind a balancer, which names it so in this header.
  std::string model{};
  std::vector<std::string> listed_models{};
  Dialect dialect = Dialect::kFull;
  bool has_answered = false;  // In this dialect.

  // Of the latest request, if it failed. The status is 0 if there was none.
  std::string problem{};
  unsigned status = 0;
  // Since the owner last reset them.
  std::size_t requests = 0;
  std::size_t tokens = 0;
};

using Targets = std::vector<Target*>;
using Prompts = std::vector<std::string>;

inline constexpr std::size_t kOpeningTokens = 24;

// The baseline's, or if that is null the built-in ones.
Prompts prompts_for(Method method, const Baseline* baseline);
// Short built-in prompts that get answers of more than kOpeningTokens.
Prompts plain_prompts();

// Asks several replicas at once, one prompt after another. For one thread, but for stop().
class Prober {
 public:
  Prober(Trust& trust, Clock::duration patience) : fetcher_(trust), patience_(patience) {}

  // Sees whether each is up, and asks those of `asked` for their models, which also tell the
  // backend.
  std::vector<Fetched> knock(const Targets& targets, const std::vector<bool>& asked,
                             Clock::duration patience);

  // Each is empty if a request failed, and its target then has the problem.
  std::vector<std::optional<Fingerprint>> take(const Targets& targets, Method method,
                                               const Prompts& prompts);
  // The odds at each of an answer's first tokens: a weak fault moves only a few of them.
  std::vector<std::optional<Fingerprint>> take_opening(const Targets& targets,
                                                       const std::string& prompt);
  // With the answers too, if any has no log-probabilities or `with_answers` says so.
  std::vector<std::optional<Fingerprint>> take_whole(const Targets& targets,
                                                     const Baseline* baseline, bool with_answers);

  // Judges long answers to plain prompts, and returns whether at least so many of four are flagged
  // or begin as `fixed_output` does. Empty if a request failed.
  std::optional<bool> writes_badly(Target& target, const Checking& checking,
                                   std::string_view fixed_output, int needed);

  void stop() { fetcher_.stop(); }

 private:
  enum class Wish { kOdds, kOpeningOdds, kShortAnswer, kLongAnswer };

  std::vector<std::optional<Fingerprint>> take(const Targets& targets, Wish wish,
                                               const Prompts& prompts);
  std::vector<Fetched> deliver(const Targets& targets, const std::string& prompt, Wish wish);
  std::vector<std::optional<std::string>> ask(const Targets& targets, const std::string& prompt,
                                              Wish wish);
  static std::string request_for(const Target& target, const std::string& prompt, Wish wish);

  Fetcher fetcher_;
  Clock::duration patience_;
};

}  // namespace cled::proxy
