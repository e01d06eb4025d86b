#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "backends/target.h"
#include "cled/error.h"
#include "judge/reading.h"
#include "probes/fingerprint.h"

namespace cled::serving {

using Prompts = std::vector<std::string>;

inline constexpr std::size_t kOpeningTokens = 16;

// The baseline's, or if that is null the built-in ones.
Prompts prompts_for(Method method, const Baseline* baseline);

// More built-in prompts, which healthy models answer at length.
const Prompts& essay_prompts();

// A probe got no answer that says anything of the model.
class ProbeFailed : public Error {
 public:
  explicit ProbeFailed(const std::string& why, Reply given = {}, bool breaks = false)
      : Error(why), reply(std::move(given)), is_a_break(breaks) {}

  // Otherwise the server is there, and only refused the request or gave something else.
  [[nodiscard]] bool is_unanswered() const {
    return reply.failure ? reply.failure->is_the_servers() : reply.head.status >= 500;
  }

  Reply reply;
  bool is_a_break;  // It answers 500 even to requests that ask for nothing but an answer.
};

struct Probe {
  std::string prompt;
  std::size_t tokens = kOpeningTokens;
  bool wants_logprobs = true;
  bool uses_the_cache = false;
  bool samples = false;         // Small healthy models loop when they are greedy for long.
  records::JsonMembers more{};  // Of the request.
  int times_as_patient = 1;
  std::string model{};  // Unless it is the target's.
  std::function<void(const judge::Answer&)> inspect{};
};

// Puts questions to one replica, and learns how it must be asked. Its jobs throw ProbeFailed.
class Prober {
 public:
  // `checking` must outlive it.
  Prober(Target asked, const judge::Checking& checking)
      : target(std::move(asked)), checking_(&checking) {}

  Job<Completion> complete(Probe probe);

  // The openings of these prompts' answers, each as long as it takes to get past what is certain.
  Job<Fingerprint> take_openings(Prompts prompts);
  // Short and greedy.
  Job<Fingerprint> take_answers(Prompts prompts);
  // The same, where they tell something.
  Job<> add_answers(Fingerprint& print, Prompts prompts);

  // Whether at least so many of four long answers are flagged, or begin as `fixed_output` does.
  Job<bool> writes_badly(int needed, std::string fixed_output, std::string model);

  // As after a restart, when it may be another server.
  void forget_refusals() { dialect_.reset(); }

  Target target;

 private:
  [[nodiscard]] std::string request_for(const Probe& probe, unsigned left_out) const;
  [[nodiscard]] Completion completion_in(const Reply& reply, const std::string& request,
                                         const Probe& probe);
  // After a 500. Always throws, and says whether that was the probe's doing.
  Job<> fail_with(Reply error);

  const judge::Checking* checking_;
  std::optional<unsigned> dialect_;  // What must be left out, once the server has answered.
};

}  // namespace cled::serving
