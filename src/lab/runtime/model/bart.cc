// BART and Marian, which differ in their positions and in BART's norm of the embedding.

#include <cmath>

#include "lab/runtime/model/loader.h"

namespace cled::lab {
namespace {

// Marian's checkpoints often leave these out.
Tensor sinusoids(std::size_t positions, std::size_t width) {
  Tensor table = Tensor::matrix(positions, width);
  const std::size_t sines = (width + 1) / 2;
  std::vector<float> values(kPanel * width);
  for (std::size_t block = 0; block < table.blocks(); ++block) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t position = block * kPanel + i / width;
      const std::size_t column = i % width;
      const double exponent = 2 * static_cast<double>(column % sines) / static_cast<double>(width);
      const double angle = static_cast<double>(position) / std::pow(10000, exponent);
      values[i] = static_cast<float>(column < sines ? std::sin(angle) : std::cos(angle));
    }
    table.set_block(block, values.data());
  }
  return table;
}

LayerLayout bart_layout(bool decodes) {
  using enum Slot;
  using enum Sublayer::Kind;
  const std::vector<TensorLayout> attention = {{kNorm, "_layer_norm", kBiased},
                                               {kQuery, ".q_proj", kBiased},
                                               {kKey, ".k_proj", kBiased},
                                               {kValue, ".v_proj", kBiased},
                                               {kOutput, ".out_proj", kBiased}};
  const std::vector<TensorLayout> feed_forward = {{kNorm, "final_layer_norm", kBiased},
                                                  {kActivated, "fc1", kBiased},
                                                  {kOutput, "fc2", kBiased}};
  LayerLayout layout = {{kSelfAttention, "self_attn", attention}};
  if (decodes) layout.push_back({kCrossAttention, "encoder_attn", attention});
  layout.push_back({kFeedForward, "", feed_forward});
  return layout;
}

Stack load_stack(Loader& loader, const Tensor* embedding, Side side, bool marian) {
  const JsonFile& config = loader.config;
  const std::string name(name_in(kSideNames, side));
  const std::string prefix = "model." + name;
  const std::size_t width = embedding->columns();
  loader.side = side;

  Stack stack;
  stack.causal = side == Side::kDecoder;
  stack.norm_first = false;
  stack.width = width;
  stack.heads = stack.key_heads = config.size(name + "_attention_heads");
  if (width % stack.heads != 0)
    config.refuse_as_damaged("d_model is no multiple of the number of heads");
  stack.head_width = width / stack.heads;
  stack.epsilon = 1e-5F;
  stack.attention_scale = static_cast<float>(1 / std::sqrt(stack.head_width));
  stack.activation = loader.activation(config.text("activation_function", "gelu"));
  stack.embedding = embedding;
  if (config.flag("scale_embedding", false))
    stack.embedding_scale = static_cast<float>(std::sqrt(width));

  const std::string positions = prefix + ".embed_positions.weight";
  stack.first_position_row = marian ? 0 : 2;
  const std::size_t rows = loader.model.max_positions + stack.first_position_row;
  stack.positions =
      marian && !loader.has(positions)
          ? &loader.model.tensors.emplace_back(sinusoids(std::min(rows, kMaxTokens + 1), width))
          : loader.matrix(positions, Role::kPosition, rows, width);
  if (!marian) stack.embedding_norm = loader.norm(prefix + ".layernorm_embedding", width, true);

  loader.layers(stack, prefix + ".layers.", config.size(name + "_layers"),
                bart_layout(stack.causal), config.size(name + "_ffn_dim"));
  return stack;
}

}  // namespace

void load_bart(Loader& loader, bool marian) {
  const JsonFile& config = loader.config;
  Model& model = loader.model;
  if (!config.flag("share_encoder_decoder_embeddings", true)) {
    config.refuse(
        "share_encoder_decoder_embeddings: false is not supported; use a model with one "
        "vocabulary");
  }
  model.usual_input = model.max_positions = config.size("max_position_embeddings");
  const Tensor* embedding =
      loader.embedding_and_head({"model.shared.weight", "model.encoder.embed_tokens.weight",
                                 "model.decoder.embed_tokens.weight"},
                                config.size("d_model"), true);
  if (loader.has("final_logits_bias"))
    model.head.bias = loader.vector("final_logits_bias", Role::kBias, model.vocabulary());
  model.encoder = load_stack(loader, embedding, Side::kEncoder, marian);
  model.decoder = load_stack(loader, embedding, Side::kDecoder, marian);
}

}  // namespace cled::lab
