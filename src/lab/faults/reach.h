#pragma once

#include <cstddef>
#include <optional>

#include "lab/runtime/model/model.h"

namespace cled::lab {

// Where a run first reads a tensor. All that comes before is as in the healthy run.
struct Reach {
  std::optional<std::size_t> encoder_stage{};
  // A cross-attention sublayer of the decoder, if the tensor makes its keys or values. Like the
  // encoder, those are computed once, before the first output token.
  std::optional<std::size_t> cross_sublayer{};
  std::optional<std::size_t> decoder_stage{};  // decoder.stages() is the output layer.
};

// Throws Error for a tensor that no stage is known to read, which must not pass for a harmless one.
Reach reach_of(const Model& model, const Tensor& tensor);

// Of a patch that acts inside the model, from its onset on.
Reach reach_of(const Model& model, const Patch& patch);

}  // namespace cled::lab
