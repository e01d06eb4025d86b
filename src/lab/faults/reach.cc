#include "lab/faults/reach.h"

#include <fmt/core.h>

#include "cled/error.h"

namespace cled::lab {
namespace {

template <typename... Parts>
bool is_in(const Tensor& tensor, const Parts&... parts) {
  return ((parts.weight == &tensor || parts.bias == &tensor) || ...);
}

std::optional<std::size_t> first_stage(const Stack& stack, const Tensor& tensor) {
  if (stack.embedding == &tensor || stack.positions == &tensor ||
      is_in(tensor, stack.embedding_norm))
    return 0;
  if (stack.relative_bias == &tensor) return 1;
  for (std::size_t index = 0; index < stack.sublayers.size(); ++index) {
    const Sublayer& part = stack.sublayers[index];
    if (is_in(tensor, part.norm, part.query, part.key, part.value, part.query_norm, part.key_norm,
              part.activated, part.gated, part.output))
      return index + 1;
  }
  if (is_in(tensor, stack.final_norm)) return stack.stages() - 1;
  return std::nullopt;
}

}  // namespace

Reach reach_of(const Model& model, const Tensor& tensor) {
  for (std::size_t index = 0; index < model.decoder.sublayers.size(); ++index) {
    const Sublayer& part = model.decoder.sublayers[index];
    if (part.kind == Sublayer::Kind::kCrossAttention && is_in(tensor, part.key, part.value))
      return {.cross_sublayer = index};
  }
  Reach reach{.decoder_stage = first_stage(model.decoder, tensor)};
  if (model.encoder) reach.encoder_stage = first_stage(*model.encoder, tensor);
  if (!reach.decoder_stage && is_in(tensor, model.head))
    reach.decoder_stage = model.decoder.stages();
  if (reach.encoder_stage || reach.decoder_stage) return reach;
  const auto named = std::ranges::find(model.parameters, &tensor, &Parameter::tensor);
  throw Error(fmt::format(
      "the lab does not know where the model reads {}; list it in src/lab/faults/reach.cc",
      named != model.parameters.end() ? named->name : "one of its tensors"));
}

Reach reach_of(const Model& model, const Patch& patch) {
  if (const auto* changed = change_in<ChangedWeights>(&patch)) {
    const Reach reach = reach_of(model, *changed->tensor);
    return patch.onset > 0 ? Reach{.decoder_stage = reach.decoder_stage} : reach;
  }
  if (change_in<ScatteredWeights>(&patch) != nullptr)
    return {.encoder_stage = model.encoder ? std::optional<std::size_t>(0) : std::nullopt,
            .decoder_stage = 0};
  const auto* output = change_in<FlippedOutput>(&patch);
  if (output != nullptr && output->weight != model.head.weight)
    return reach_of(model, *output->weight);
  if (output != nullptr || change_in<DroppedTop>(&patch) != nullptr)
    return {.decoder_stage = model.decoder.stages()};
  const auto* cache = change_in<FlippedCache>(&patch);
  return {.decoder_stage = 1 + (cache != nullptr ? cache->sublayer : 0)};
}

}  // namespace cled::lab
