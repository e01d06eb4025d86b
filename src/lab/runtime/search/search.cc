#include "lab/runtime/search/search.h"

#include <utility>

#include "lab/runtime/model/forward.h"
#include "lab/runtime/search/beams.h"
#include "lab/runtime/search/choice.h"

namespace cled::lab {

std::vector<Answer> generate(const Model& model, const Search& search,
                             std::vector<Sequence> sequences) {
  if (search.beams > 1) return beam_search(model, search, std::move(sequences));
  const Chooser chooser(model, search);
  for (Sequence& sequence : sequences)
    sequence.logprobs.resize(search.logprobs ? search.max_new : 0);
  for (;;) {
    std::vector<Pass> passes;
    for (Sequence& sequence : sequences) {
      if (!chooser.is_finished(sequence.generated())) passes.push_back({&sequence});
    }
    if (passes.empty()) break;
    decode(model, passes, [&](std::size_t pass, std::size_t output, float* logits) {
      Sequence& sequence = *passes[pass].sequence;
      sequence.tokens.push_back(chooser.choose(sequence, output, logits));
    });
  }
  std::vector<Answer> answers;
  answers.reserve(sequences.size());
  for (Sequence& sequence : sequences) {
    if (search.logprobs) sequence.logprobs.resize(sequence.generated().size());
    answers.emplace_back(chooser.answer_of(sequence.generated())).logprobs =
        std::move(sequence.logprobs);
  }
  return answers;
}

}  // namespace cled::lab
