#include "lab/faults/reach.h"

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
    if (is_in(tensor, part.norm, part.query, part.key, part.value, part.activated, part.gated,
              part.output))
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
  return reach;
}

}  // namespace cled::lab
