#include "lab/faults/memory.h"

#include <algorithm>

namespace cled::lab {
namespace {

std::size_t trace_bytes(const Stack& stack, std::size_t positions) {
  return stack.stages() * positions * Matrix(0, stack.width).stride() * sizeof(float);
}

}  // namespace

MemoryPlan::MemoryPlan(const Model& model, const Search& search)
    : model_(model),
      search_(search),
      layers_(std::ranges::count(model.decoder.sublayers, Sublayer::Kind::kSelfAttention,
                                 &Sublayer::kind)) {
  for (const Tensor& tensor : model.tensors) total_ += tensor.size() * sizeof(float) / 3 * 2;
}

std::size_t MemoryPlan::decoder_positions(const Prompt& prompt) const {
  return (model_.encoder ? 0 : prompt.tokens.size() - 1) + search_.max_new;
}

std::size_t MemoryPlan::cross_bytes(const Prompt& prompt) const {
  return model_.encoder ? KeyValues::bytes_for(model_.decoder, prompt.tokens.size()) : 0;
}

std::size_t MemoryPlan::encoded_bytes(const Prompt& prompt) const {
  return layers_ * cross_bytes(prompt);
}

std::size_t MemoryPlan::generating_bytes(const Prompt& prompt) const {
  return search_.beams * layers_ * KeyValues::bytes_for(model_.decoder, decoder_positions(prompt));
}

std::size_t MemoryPlan::baseline_bytes(const Prompt& prompt) const {
  std::size_t bytes = encoded_bytes(prompt) + generating_bytes(prompt);
  if (prompt.purpose != Purpose::kTrials) return bytes;
  if (model_.encoder) bytes += trace_bytes(*model_.encoder, prompt.tokens.size());
  return search_.beams > 1 ? bytes : bytes + trace_bytes(model_.decoder, decoder_positions(prompt));
}

}  // namespace cled::lab
