#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "lab/runtime/search/search.h"

// From the scores for one output token to the token.
namespace cled::lab {

class Chooser {
 public:
  Chooser(const Model& model, const Search& search) : model_(model), search_(search) {}

  // Whether the checkpoint dictates this output token.
  [[nodiscard]] std::optional<Token> forced(const Sequence& sequence, std::size_t output) const;

  // transformers' logits processors, and then a patch of DroppedTop. Only the sequence's tokens
  // before `output` count.
  void apply_rules(const Sequence& sequence, std::size_t output, float* scores) const;

  // Greedy or sampled. The noise depends on sequence.noise, `output` and the token alone, so a
  // fault changes a sample only as far as it changes the logits. A sequence with room for
  // log-probabilities gets the token's.
  [[nodiscard]] Token choose(Sequence& sequence, std::size_t output, float* logits) const;

  // In nats, by how much the choice from these logits beats `token`. A sampler chooses with the
  // noise of `step`, and both logits count with their noise. It may overwrite the logits.
  [[nodiscard]] float shortfall(const Sequence& sequence, std::size_t output, std::size_t step,
                                Token token, float* logits) const;

  // By how much the greedy choice beats the next. It overwrites the logits.
  [[nodiscard]] float lead(const Sequence& sequence, std::size_t output, float* logits) const;

  [[nodiscard]] bool is_end(Token token) const;
  [[nodiscard]] bool is_finished(std::span<const Token> generated) const;
  [[nodiscard]] Answer answer_of(std::span<const Token> generated) const;

 private:
  [[nodiscard]] float lowest_kept(const float* logits, float top) const;
  [[nodiscard]] Token pick(std::uint64_t noise, const float* logits) const;

  const Model& model_;
  const Search& search_;
};

}  // namespace cled::lab
