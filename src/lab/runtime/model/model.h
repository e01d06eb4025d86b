#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.h"
#include "lab/runtime/kernels/rows.h"
#include "lab/runtime/model/patch.h"
#include "lab/runtime/token.h"

// One description for every architecture. A null tensor is a part that the model does not have.
namespace cled::lab {

struct Linear {
  const Tensor* weight = nullptr;
  const Tensor* bias = nullptr;
};

// With a bias it is a layer norm, and without one an RMS norm.
struct Norm {
  const Tensor* weight = nullptr;
  const Tensor* bias = nullptr;
};

struct Sublayer {
  enum class Kind { kSelfAttention, kCrossAttention, kFeedForward };

  Kind kind = Kind::kFeedForward;
  Norm norm{};
  Linear query{};
  Linear key{};
  Linear value{};
  Norm query_norm{};  // Of each head, before the rotation.
  Norm key_norm{};
  Linear activated{};  // The feed-forward input that goes through the activation.
  Linear gated{};      // The one that the result multiplies.
  Linear output{};
  std::size_t window = 0;  // Self-attention sees only so many positions; 0 is all.
};

// An encoder or a decoder. It runs in stages: 0 embeds, 1 to n are the sublayers, and n + 1 is the
// final norm.
struct Stack {
  bool causal = false;
  bool norm_first = true;
  std::size_t width = 0;
  std::size_t heads = 0;
  std::size_t key_heads = 0;
  std::size_t head_width = 0;
  float epsilon = 0;
  float attention_scale = 1;
  Activation activation = Activation::kRelu;

  const Tensor* embedding = nullptr;
  float embedding_scale = 1;
  const Tensor* positions = nullptr;
  std::size_t first_position_row = 0;
  float rotary_base = 0;
  std::vector<float> rotary_frequencies;
  const Tensor* relative_bias = nullptr;
  std::vector<std::size_t> buckets;  // Its row by key minus query position, with 0 in the middle.

  Norm embedding_norm;
  std::vector<Sublayer> sublayers;
  Norm final_norm;

  [[nodiscard]] std::size_t stages() const { return sublayers.size() + 2; }

  // The sort of attention by which a decoder reads the prompt.
  [[nodiscard]] Sublayer::Kind prompt_attention() const {
    using enum Sublayer::Kind;
    return std::ranges::count(sublayers, kCrossAttention, &Sublayer::kind) > 0 ? kCrossAttention
                                                                               : kSelfAttention;
  }
};

enum class Role {
  kQuery,
  kKey,
  kValue,
  kOutput,
  kActivated,
  kGated,
  kFeedForwardOutput,
  kEmbedding,
  kHead,
  kPosition,
  kNorm,
  kBias
};
// The first seven are the paper's names.
inline constexpr std::array<std::string_view, 12> kRoleNames = {
    "W_Q",  "W_K",       "W_V",  "W_O",      "W_F1", "W_F2",
    "W_Fo", "embedding", "head", "position", "norm", "bias"};

enum class Side { kEncoder, kDecoder, kBoth };
inline constexpr std::array<std::string_view, 3> kSideNames = {"encoder", "decoder", "both"};

// A name by which a fault can address a tensor.
struct Parameter {
  std::string name;
  const Tensor* tensor = nullptr;
  Role role = Role::kBias;
  Side side = Side::kBoth;
  std::optional<std::size_t> layer;
  bool alias = false;  // Another parameter has the same tensor; with the role kHead, it is tied.
};

// What the checkpoint says about generating, whatever the search.
struct SpecialTokens {
  Token decoder_start = 0;
  Tokens ends;
  std::optional<Token> forced_first;
  std::optional<Token> forced_last;
  std::vector<Tokens> banned;
  bool renormalize = false;
};

// Immutable once loaded. The stacks point into `tensors`.
struct Model {
  std::deque<Tensor> tensors;
  std::vector<Parameter> parameters;
  std::optional<Stack> encoder;
  Stack decoder;
  Linear head;
  float head_scale = 1;
  SpecialTokens special;
  std::size_t usual_input = 0;    // Tokens.
  std::size_t max_positions = 0;  // Of either stack.

  [[nodiscard]] std::size_t vocabulary() const { return head.weight->rows(); }
};

}  // namespace cled::lab
