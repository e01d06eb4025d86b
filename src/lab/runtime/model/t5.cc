#include <cmath>

#include "lab/runtime/model/loader.h"

namespace cled::lab {
namespace {

// Near keys have a bucket each, and far ones share buckets of growing width. The mix of float and
// double is PyTorch's, which decides the distances that lie on a boundary.
std::vector<std::size_t> relative_buckets(std::size_t count, std::size_t max_distance,
                                          bool causal) {
  const std::size_t per_side = causal ? count : count / 2;
  const std::size_t exact = per_side / 2;
  const auto log_range =
      static_cast<float>(std::log(static_cast<double>(max_distance) / static_cast<double>(exact)));
  const auto bucket = [&](std::size_t distance) {
    if (distance < exact) return distance;
    const float share =
        std::log(static_cast<float>(distance) / static_cast<float>(exact)) / log_range;
    return std::min(exact + static_cast<std::size_t>(share * static_cast<float>(per_side - exact)),
                    per_side - 1);
  };
  std::vector<std::size_t> buckets(2 * max_distance + 1);
  for (std::size_t distance = 1; distance <= max_distance; ++distance) {
    buckets[max_distance - distance] = bucket(distance);
    buckets[max_distance + distance] = causal ? 0 : per_side + bucket(distance);
  }
  return buckets;
}

LayerLayout t5_layout(bool decodes, bool gated) {
  using enum Slot;
  using enum Sublayer::Kind;
  LayerLayout layout = {{kSelfAttention,
                         "layer.0.",
                         {{kNorm, "layer_norm"},
                          {kQuery, "SelfAttention.q"},
                          {kKey, "SelfAttention.k"},
                          {kValue, "SelfAttention.v"},
                          {kOutput, "SelfAttention.o"}}}};
  const SublayerLayout cross = {kCrossAttention,
                                "layer.1.",
                                {{kNorm, "layer_norm"},
                                 {kQuery, "EncDecAttention.q"},
                                 {kKey, "EncDecAttention.k"},
                                 {kValue, "EncDecAttention.v"},
                                 {kOutput, "EncDecAttention.o"}}};
  const std::vector<TensorLayout> plain = {
      {kNorm, "layer_norm"}, {kActivated, "DenseReluDense.wi"}, {kOutput, "DenseReluDense.wo"}};
  const std::vector<TensorLayout> with_gate = {{kNorm, "layer_norm"},
                                               {kActivated, "DenseReluDense.wi_0"},
                                               {kGated, "DenseReluDense.wi_1"},
                                               {kOutput, "DenseReluDense.wo"}};
  if (decodes) layout.push_back(cross);
  layout.push_back({kFeedForward, decodes ? "layer.2." : "layer.1.", gated ? with_gate : plain});
  return layout;
}

Stack load_stack(Loader& loader, const Tensor* embedding, Side side) {
  const JsonFile& config = loader.config;
  const std::string name(name_in(kSideNames, side));
  const std::string projection = config.text("feed_forward_proj", "relu");
  loader.side = side;

  Stack stack;
  stack.causal = side == Side::kDecoder;
  stack.width = embedding->columns();
  stack.heads = stack.key_heads = config.size("num_heads");
  stack.head_width = config.size("d_kv");
  stack.epsilon = config.number("layer_norm_epsilon", 1e-6F);
  stack.activation = loader.activation(
      projection == "gated-gelu" ? "gelu_new" : projection.substr(projection.find('-') + 1));
  stack.embedding = embedding;

  const std::size_t buckets = config.size("relative_attention_num_buckets", 32);
  const std::size_t max_distance = config.size("relative_attention_max_distance", 128);
  if (buckets < 4 || max_distance <= buckets / 2)
    config.refuse_as_damaged("its relative attention settings are impossible");
  stack.relative_bias =
      loader.matrix(name + ".block.0.layer.0.SelfAttention.relative_attention_bias.weight",
                    Role::kPosition, buckets, stack.heads);
  stack.buckets = relative_buckets(buckets, max_distance, stack.causal);

  const std::size_t layers = config.size("num_layers");
  loader.layers(stack, name + ".block.",
                stack.causal ? config.size("num_decoder_layers", layers) : layers,
                t5_layout(stack.causal, projection.starts_with("gated-")), config.size("d_ff"));
  stack.final_norm = loader.norm(name + ".final_layer_norm", stack.width, false);
  return stack;
}

}  // namespace

void load_t5(Loader& loader) {
  const JsonFile& config = loader.config;
  Model& model = loader.model;
  const std::size_t width = config.size("d_model");
  const Tensor* embedding = loader.embedding_and_head(
      {"shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"}, width, true);
  model.encoder = load_stack(loader, embedding, Side::kEncoder);
  model.decoder = load_stack(loader, embedding, Side::kDecoder);
  if (config.flag("scale_decoder_outputs", config.flag("tie_word_embeddings", true))) {
    model.head_scale = static_cast<float>(1 / std::sqrt(width));
  }
  model.usual_input = config.size("n_positions", 512);
  model.max_positions = ~std::size_t{0};  // Relative positions have no end.
}

}  // namespace cled::lab
