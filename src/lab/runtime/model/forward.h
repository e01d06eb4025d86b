#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "lab/runtime/model/sequence.h"

// Passes over batches. A row's result is the same, bit for bit, in any batch.
namespace cled::lab {

// The input of each stage of a stack but the first, and last its output; one row a position.
using Trace = std::vector<Matrix>;

// The positions of a sequence that are not yet computed.
struct Pass {
  Sequence* sequence;
  std::size_t first_stage = 0;  // Past 0, `healthy` stands in for the stages before.
  const Trace* healthy = nullptr;
  Trace* record = nullptr;  // Only for a pass over all positions and stages.
};

// A decoder sequence before its first pass. With an encoder, it still needs encode().
Sequence start_sequence(const Model& model, const Tokens& prompt);

// Runs the encoder on `input`, and gives its output to the cross-attention of pass.sequence, whose
// patch applies to both.
struct Encoding {
  const Tokens* input;
  Pass pass;
};
void encode(const Model& model, std::span<const Encoding> encodings);

// Renews one cross-attention sublayer's keys and values from the encoder's output.
void remember_encoded(const Model& model, std::size_t sublayer, const Matrix& encoded,
                      Sequence& sequence);

// Runs the decoder. For each position that gives an output token, calls visit(index of the pass,
// index of that token, logits), on any thread. It may overwrite the logits.
using VisitLogits = std::function<void(std::size_t pass, std::size_t output, float* logits)>;
void decode(const Model& model, std::span<const Pass> passes, const VisitLogits& visit);

}  // namespace cled::lab
