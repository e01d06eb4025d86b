#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "lab/runtime/model/loader.h"

namespace cled::lab {
namespace {

// Which layers attend within config.json's sliding_window.
enum class Windows { kNone, kAll, kIfAskedFor };

// How a family differs from Llama.
struct LlamaVariant {
  std::string_view model_type;
  Bias input_bias;  // Of the queries, keys and values.
  Bias output_bias;
  Bias feed_forward_bias;
  Windows windows = Windows::kNone;
  std::size_t head_width = 0;  // If config.json gives none; 0 shares the width out.
  std::vector<TensorLayout> more_in_attention{};
};

constexpr Bias kIfAttentionBias{.if_flag = "attention_bias"};

const std::vector<LlamaVariant> kLlamaVariants = {
    {"llama", kIfAttentionBias, kIfAttentionBias, {.if_flag = "mlp_bias"}},
    {"mistral", {}, {}, {}, Windows::kAll},
    {"qwen2", kBiased, {}, {}, Windows::kIfAskedFor},
    {"qwen3",
     kIfAttentionBias,
     kIfAttentionBias,
     {},
     Windows::kIfAskedFor,
     128,
     {{Slot::kQueryNorm, "self_attn.q_norm"}, {Slot::kKeyNorm, "self_attn.k_norm"}}},
};

LayerLayout llama_layout(const LlamaVariant& variant) {
  using enum Slot;
  std::vector<TensorLayout> attention = {{kNorm, "input_layernorm"},
                                         {kQuery, "self_attn.q_proj", variant.input_bias},
                                         {kKey, "self_attn.k_proj", variant.input_bias},
                                         {kValue, "self_attn.v_proj", variant.input_bias},
                                         {kOutput, "self_attn.o_proj", variant.output_bias}};
  attention.insert(attention.end(), variant.more_in_attention.begin(),
                   variant.more_in_attention.end());
  const std::vector<TensorLayout> feed_forward = {
      {kNorm, "post_attention_layernorm"},
      {kActivated, "mlp.gate_proj", variant.feed_forward_bias},
      {kGated, "mlp.up_proj", variant.feed_forward_bias},
      {kOutput, "mlp.down_proj", variant.feed_forward_bias}};
  return {{Sublayer::Kind::kSelfAttention, "", attention},
          {Sublayer::Kind::kFeedForward, "", feed_forward}};
}

// 0 is none.
std::size_t window_of(const JsonFile& config, Windows windows, std::size_t layer) {
  if (windows == Windows::kNone) return 0;
  if (windows == Windows::kIfAskedFor) {
    const char* usual = static_cast<float>(layer) >= config.number("max_window_layers", 28)
                            ? "sliding_attention"
                            : "";
    if (!config.flag("use_sliding_window", false) ||
        config.text(fmt::format("/layer_types/{}", layer), usual) != "sliding_attention")
      return 0;
  }
  bool stated = false;  // As null, it means no window.
  config.read([&](const nlohmann::json& root) { stated = root.contains("sliding_window"); });
  return config.size("sliding_window", stated ? 0 : 4096);
}

// Llama 3 slows the long waves down, and blends those of middle length.
float stretched(float frequency, const JsonFile& config, const std::string& rope) {
  const float low = config.number(rope + "/low_freq_factor");
  const float high = config.number(rope + "/high_freq_factor");
  const float turns = config.number(rope + "/original_max_position_embeddings") * frequency /
                      (2 * std::numbers::pi_v<float>);
  const float kept = std::clamp((turns - low) / (high - low), 0.0F, 1.0F);
  return (1 - kept) * frequency / config.number(rope + "/factor") + kept * frequency;
}

void set_rotation(const JsonFile& config, Stack& stack) {
  const std::string rope = config.has("rope_parameters") ? "/rope_parameters" : "/rope_scaling";
  const std::string type =
      config.text(rope + "/rope_type", config.text(rope + "/type", "default").c_str());
  if (type != "default" && type != "llama3") {
    config.refuse(fmt::format(
        "the RoPE type \"{}\" is not supported; use a model with default or llama3", type));
  }
  stack.rotary_base = config.number(rope + "/rope_theta", config.number("rope_theta", 10000));
  for (std::size_t i = 0; i < stack.head_width; i += 2) {
    const float frequency =
        1 /
        std::pow(stack.rotary_base, static_cast<float>(i) / static_cast<float>(stack.head_width));
    stack.rotary_frequencies.push_back(type == "llama3" ? stretched(frequency, config, rope)
                                                        : frequency);
  }
}

}  // namespace

std::vector<std::string_view> llama_model_types() {
  std::vector<std::string_view> types(kLlamaVariants.size());
  std::ranges::transform(kLlamaVariants, types.begin(), &LlamaVariant::model_type);
  return types;
}

void load_llama(Loader& loader) {
  const JsonFile& config = loader.config;
  const LlamaVariant& variant =
      *std::ranges::find(kLlamaVariants, config.text("model_type"), &LlamaVariant::model_type);
  Model& model = loader.model;
  Stack& stack = model.decoder;
  loader.side = Side::kDecoder;

  stack.causal = true;
  stack.width = config.size("hidden_size");
  stack.heads = config.size("num_attention_heads");
  stack.key_heads = config.size("num_key_value_heads", stack.heads);
  stack.head_width = config.size(
      "head_dim", variant.head_width > 0 ? variant.head_width : stack.width / stack.heads);
  if (stack.heads % stack.key_heads != 0 || stack.head_width == 0 || stack.head_width % 2 != 0) {
    config.refuse_as_damaged("its numbers and widths of heads do not fit together");
  }
  stack.epsilon = config.number("rms_norm_eps", 1e-6F);
  stack.attention_scale = static_cast<float>(1 / std::sqrt(stack.head_width));
  stack.activation = loader.activation(config.text("hidden_act", "silu"));
  set_rotation(config, stack);
  stack.embedding = loader.embedding_and_head({"model.embed_tokens.weight"}, stack.width, false);
  const LayerLayout layout = llama_layout(variant);
  loader.layers(stack, "model.layers.", config.size("num_hidden_layers"), layout,
                config.size("intermediate_size"));
  for (std::size_t index = 0; index < stack.sublayers.size(); index += layout.size())
    stack.sublayers[index].window = window_of(config, variant.windows, index / layout.size());
  stack.final_norm = loader.norm("model.norm", stack.width, false);
  model.usual_input = std::min<std::size_t>(config.size("max_position_embeddings", 2048), 2048);
  model.max_positions = ~std::size_t{0};  // Rotary positions have no end.
}

}  // namespace cled::lab
