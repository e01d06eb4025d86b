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

Sublayer attention(Loader& loader, const Stack& stack, const std::string& prefix,
                   Sublayer::Kind kind) {
  const std::string name =
      prefix + (kind == Sublayer::Kind::kSelfAttention ? "SelfAttention." : "EncDecAttention.");
  const std::size_t inner = stack.heads * stack.head_width;
  return {.kind = kind,
          .norm = loader.norm(prefix + "layer_norm", stack.width, false),
          .query = loader.linear(name + "q", Role::kQuery, inner, stack.width, false),
          .key = loader.linear(name + "k", Role::kKey, inner, stack.width, false),
          .value = loader.linear(name + "v", Role::kValue, inner, stack.width, false),
          .output = loader.linear(name + "o", Role::kOutput, stack.width, inner, false)};
}

Sublayer feed_forward(Loader& loader, const Stack& stack, const std::string& prefix, bool gated) {
  const std::string name = prefix + "DenseReluDense.";
  const std::size_t inner = loader.config.size("d_ff");
  return {
      .norm = loader.norm(prefix + "layer_norm", stack.width, false),
      .activated = loader.linear(name + (gated ? "wi_0" : "wi"), Role::kActivated, inner,
                                 stack.width, false),
      .gated =
          gated ? loader.linear(name + "wi_1", Role::kGated, inner, stack.width, false) : Linear(),
      .output = loader.linear(name + "wo", Role::kFeedForwardOutput, stack.width, inner, false)};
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
  loader.layers(name + ".block.", stack.causal ? config.size("num_decoder_layers", layers) : layers,
                [&](const std::string& block) {
                  stack.sublayers.push_back(
                      attention(loader, stack, block + "layer.0.", Sublayer::Kind::kSelfAttention));
                  if (stack.causal)
                    stack.sublayers.push_back(attention(loader, stack, block + "layer.1.",
                                                        Sublayer::Kind::kCrossAttention));
                  stack.sublayers.push_back(
                      feed_forward(loader, stack, block + (stack.causal ? "layer.2." : "layer.1."),
                                   projection.starts_with("gated-")));
                });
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
