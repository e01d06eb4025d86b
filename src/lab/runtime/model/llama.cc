#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "lab/runtime/model/loader.h"

namespace cled::lab {
namespace {

// Llama 3 slows the long waves down, and blends those of middle length.
float stretched(float frequency, const JsonFile& config, const std::string& rope) {
  const float low = config.number(rope + "/low_freq_factor");
  const float high = config.number(rope + "/high_freq_factor");
  const float turns = config.number(rope + "/original_max_position_embeddings") * frequency /
                      (2 * std::numbers::pi_v<float>);
  const float kept = std::clamp((turns - low) / (high - low), 0.0F, 1.0F);
  return (1 - kept) * frequency / config.number(rope + "/factor") + kept * frequency;
}

std::vector<float> rotary_frequencies(const JsonFile& config, std::size_t head_width) {
  const std::string rope = config.has("rope_parameters") ? "/rope_parameters" : "/rope_scaling";
  const std::string type =
      config.text(rope + "/rope_type", config.text(rope + "/type", "default").c_str());
  if (type != "default" && type != "llama3") {
    config.refuse(fmt::format(
        "the RoPE type \"{}\" is not supported; use a model with default or llama3", type));
  }
  const float base = config.number(rope + "/rope_theta", config.number("rope_theta", 10000));
  std::vector<float> frequencies;
  for (std::size_t i = 0; i < head_width; i += 2) {
    const float frequency =
        1 / std::pow(base, static_cast<float>(i) / static_cast<float>(head_width));
    frequencies.push_back(type == "llama3" ? stretched(frequency, config, rope) : frequency);
  }
  return frequencies;
}

Sublayer attention(Loader& loader, const Stack& stack, const std::string& layer) {
  const bool biased = loader.config.flag("attention_bias", false);
  const std::size_t queries = stack.heads * stack.head_width;
  const std::size_t keys = stack.key_heads * stack.head_width;
  return {
      .kind = Sublayer::Kind::kSelfAttention,
      .norm = loader.norm(layer + "input_layernorm", stack.width, false),
      .query =
          loader.linear(layer + "self_attn.q_proj", Role::kQuery, queries, stack.width, biased),
      .key = loader.linear(layer + "self_attn.k_proj", Role::kKey, keys, stack.width, biased),
      .value = loader.linear(layer + "self_attn.v_proj", Role::kValue, keys, stack.width, biased),
      .output =
          loader.linear(layer + "self_attn.o_proj", Role::kOutput, stack.width, queries, biased)};
}

Sublayer feed_forward(Loader& loader, std::size_t width, const std::string& layer) {
  const bool biased = loader.config.flag("mlp_bias", false);
  const std::size_t inner = loader.config.size("intermediate_size");
  return {
      .norm = loader.norm(layer + "post_attention_layernorm", width, false),
      .activated = loader.linear(layer + "mlp.gate_proj", Role::kActivated, inner, width, biased),
      .gated = loader.linear(layer + "mlp.up_proj", Role::kGated, inner, width, biased),
      .output =
          loader.linear(layer + "mlp.down_proj", Role::kFeedForwardOutput, width, inner, biased)};
}

}  // namespace

void load_llama(Loader& loader) {
  const JsonFile& config = loader.config;
  Model& model = loader.model;
  Stack& stack = model.decoder;
  loader.side = Side::kDecoder;

  stack.causal = true;
  stack.width = config.size("hidden_size");
  stack.heads = config.size("num_attention_heads");
  stack.key_heads = config.size("num_key_value_heads", stack.heads);
  stack.head_width = config.size("head_dim", stack.width / stack.heads);
  if (stack.heads % stack.key_heads != 0 || stack.head_width == 0 || stack.head_width % 2 != 0) {
    config.refuse_as_damaged("its numbers and widths of heads do not fit together");
  }
  stack.epsilon = config.number("rms_norm_eps", 1e-6F);
  stack.attention_scale = static_cast<float>(1 / std::sqrt(stack.head_width));
  stack.activation = loader.activation(config.text("hidden_act", "silu"));
  stack.rotary_frequencies = rotary_frequencies(config, stack.head_width);
  stack.embedding = loader.embedding_and_head({"model.embed_tokens.weight"}, stack.width, false);
  loader.layers("model.layers.", config.size("num_hidden_layers"), [&](const std::string& layer) {
    stack.sublayers.push_back(attention(loader, stack, layer));
    stack.sublayers.push_back(feed_forward(loader, stack.width, layer));
  });
  stack.final_norm = loader.norm("model.norm", stack.width, false);
  model.usual_input = std::min<std::size_t>(config.size("max_position_embeddings", 2048), 2048);
  model.max_positions = ~std::size_t{0};  // Rotary positions have no end.
}

}  // namespace cled::lab
