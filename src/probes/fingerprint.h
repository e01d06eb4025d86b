#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a replica makes of some prompts, and how replicas differ in that. docs/probes.md has the
// method.
namespace cled::serving {

struct Logprob {
  std::string token;
  double logprob;
};

// One token of an answer, with the likeliest at its place in falling order. A token that a draft
// model proposed may have none.
struct Step {
  std::string token;
  std::vector<Logprob> likeliest;

  // Then the place says little of the model.
  [[nodiscard]] bool is_certain() const;
};

struct Completion {
  std::string text{};         // Its reasoning and its content.
  std::vector<Step> steps{};  // None if the server gives no log-probabilities.
  std::string flag{};         // The kind, if it is flagged. A NaN is one.
  bool is_certainly_bad = false;
  std::optional<std::size_t> prompt_tokens{};
  std::optional<std::size_t> cached_tokens{};
};

struct Fingerprint {
  // Both by the prompt.
  std::map<std::string, Completion> openings;
  std::map<std::string, std::string> answers;  // Short and greedy.
  bool breaks = false;                         // It has neither, though a peer or the baseline has.

  // Whether some place with log-probabilities is not certain.
  [[nodiscard]] bool has_telling_logprobs() const;
  // What is wrong with it whatever its peers say, or nothing.
  [[nodiscard]] std::string damage() const;
};

enum class Method { kLogprobs, kText };

// In nats, or as the share of answers that differ. Empty if nothing can be compared.
std::optional<double> distance(const Completion& one, const Completion& other);
std::optional<double> distance(const Fingerprint& one, const Fingerprint& other, Method method);

// "2.21 nats", or "75% of the answers".
std::string distance_text(double distance, Method method);

struct Baseline {
  std::string model;
  double noise = 0;  // Between the healthy replicas that it was taken from.
  Fingerprint print;
};

struct Comparison {
  enum class Verdict {
    kAlike,
    kDiffers,    // From the baseline, or from the majority.
    kUndecided,  // From others, and there is no majority.
    kBroken,
  };
  static constexpr std::array<std::string_view, 4> kVerdictNames = {"alike", "differs", "undecided",
                                                                    "broken"};

  struct Finding {
    Verdict verdict = Verdict::kAlike;
    double distance = 0;
    bool counts_otherwise = false;  // The tokens of the same prompts, so its template differs.
  };

  Method method = Method::kLogprobs;
  double limit = 0;
  std::vector<Finding> findings;
  std::optional<std::size_t> typical;  // Of the majority, if there is one.
};

// Log-probabilities if all have them.
Method method_for(const std::vector<const Fingerprint*>& prints, const Baseline* baseline);

// With each other, or with the baseline unless it is null. `tolerance` is the least limit, in nats.
Comparison compare(const std::vector<const Fingerprint*>& prints, const Baseline* baseline,
                   double tolerance);

}  // namespace cled::serving
