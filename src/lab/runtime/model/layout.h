#pragma once

#include <vector>

#include "lab/runtime/model/model.h"

// What an architecture calls the tensors of one layer. A slot implies a tensor's role and shape.
namespace cled::lab {

enum class Slot { kNorm, kQuery, kKey, kValue, kQueryNorm, kKeyNorm, kActivated, kGated, kOutput };

// Whether NAME.bias stands beside NAME.weight.
struct Bias {
  bool always = false;
  const char* if_flag = nullptr;  // Of config.json.
};
inline constexpr Bias kBiased{.always = true};

struct TensorLayout {
  Slot slot;
  const char* name;  // Within the sublayer, without ".weight".
  Bias bias{};
};

struct SublayerLayout {
  Sublayer::Kind kind;
  const char* prefix;  // Within the layer.
  std::vector<TensorLayout> tensors;
};

using LayerLayout = std::vector<SublayerLayout>;

}  // namespace cled::lab
