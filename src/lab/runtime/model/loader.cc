#include "lab/runtime/model/loader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tbb/parallel_for.h>

namespace cled::lab {
namespace {

constexpr const char* kHeadName = "lm_head.weight";
constexpr const char* kMismatchCure = "get the config and the weights of one model";

}  // namespace

Loader::Loader(const std::filesystem::path& folder, Model& target, const Progress& progress)
    : config(folder / "config.json"), model(target), weights_(folder), progress_(progress) {}

const Tensor* Loader::load(const std::string& name, Role role,
                           const std::vector<std::size_t>& shape) {
  if (!has(name))
    config.refuse(
        fmt::format("it calls for the tensor {}, which the weights lack; {}", name, kMismatchCure));
  const std::vector<std::size_t>& stored = weights_.entries().at(name).shape;
  if (stored != shape && (shape.size() != 1 || stored != std::vector<std::size_t>{1, shape[0]})) {
    config.refuse(fmt::format("it gives {} the shape [{}], but the weights have [{}]; {}", name,
                              fmt::join(shape, ", "), fmt::join(stored, ", "), kMismatchCure));
  }
  Tensor& tensor = model.tensors.emplace_back(
      shape.size() == 1 ? Tensor::vector(shape[0]) : Tensor::matrix(shape[0], shape[1]));
  tbb::parallel_for(std::size_t{0}, tensor.blocks(), [&](std::size_t block) {
    const std::size_t first = block * kPanel * tensor.columns();
    Floats values(std::min(kPanel * tensor.columns(), tensor.size() - first));
    weights_.read(name, first, values.size(), values.data());
    tensor.set_block(block, values.data());
  });
  model.parameters.push_back({name, &tensor, role, side, layer_});
  progress_("loading tensors", model.tensors.size(), weights_.entries().size());
  return &tensor;
}

const Tensor* Loader::matrix(const std::string& name, Role role, std::size_t rows,
                             std::size_t columns) {
  return load(name, role, {rows, columns});
}

const Tensor* Loader::vector(const std::string& name, Role role, std::size_t size) {
  return load(name, role, {size});
}

Norm Loader::norm(const std::string& name, std::size_t size, bool biased) {
  return {vector(name + ".weight", Role::kNorm, size),
          biased ? vector(name + ".bias", Role::kNorm, size) : nullptr};
}

bool Loader::holds_same_values(const std::string& name, const Tensor& tensor) const {
  if (weights_.entries().at(name).shape != std::vector{tensor.rows(), tensor.columns()})
    return false;
  std::vector<float> values(tensor.columns());
  for (std::size_t row = 0; row < tensor.rows(); ++row) {
    weights_.read(name, row * values.size(), values.size(), values.data());
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (values[column] != value_of(tensor, row, column, nullptr)) return false;
    }
  }
  return true;
}

const Tensor* Loader::embedding_and_head(std::initializer_list<const char*> names,
                                         std::size_t width, bool tied_by_default) {
  const std::size_t vocabulary = config.size("vocab_size");
  const bool may_tie = config.flag("tie_word_embeddings", tied_by_default);
  const auto* found = std::ranges::find_if(names, [this](const char* name) { return has(name); });
  const std::string stored = found != names.end() ? *found : *names.begin();
  const Tensor* embedding = matrix(stored, Role::kEmbedding, vocabulary, width);
  for (const char* name : names) {
    if (name != stored)
      model.parameters.push_back({name, embedding, Role::kEmbedding, side, {}, true});
  }

  side = Side::kDecoder;
  // Like transformers, keep an output layer of its own if the file has one that differs.
  if (may_tie && (!has(kHeadName) || holds_same_values(kHeadName, *embedding))) {
    model.parameters.push_back({kHeadName, embedding, Role::kHead, side, {}, true});
    model.head.weight = embedding;
  } else {
    model.head.weight = matrix(kHeadName, Role::kHead, vocabulary, width);
  }
  return embedding;
}

Sublayer Loader::sublayer(const Stack& stack, const std::string& layer,
                          const SublayerLayout& layout, std::size_t inner) {
  const bool attends = layout.kind != Sublayer::Kind::kFeedForward;
  const std::size_t queries = stack.heads * stack.head_width;
  const std::size_t keys = stack.key_heads * stack.head_width;
  Sublayer part{layout.kind};
  for (const TensorLayout& tensor : layout.tensors) {
    const std::string name = layer + layout.prefix + tensor.name;
    const bool biased = tensor.bias.always ||
                        (tensor.bias.if_flag != nullptr && config.flag(tensor.bias.if_flag, false));
    const auto linear = [&](Role role, std::size_t outputs, std::size_t inputs) {
      return Linear{matrix(name + ".weight", role, outputs, inputs),
                    biased ? vector(name + ".bias", Role::kBias, outputs) : nullptr};
    };
    switch (tensor.slot) {
      case Slot::kNorm:
        part.norm = norm(name, stack.width, biased);
        break;
      case Slot::kQuery:
        part.query = linear(Role::kQuery, queries, stack.width);
        break;
      case Slot::kKey:
        part.key = linear(Role::kKey, keys, stack.width);
        break;
      case Slot::kValue:
        part.value = linear(Role::kValue, keys, stack.width);
        break;
      case Slot::kQueryNorm:
        part.query_norm = norm(name, stack.head_width, false);
        break;
      case Slot::kKeyNorm:
        part.key_norm = norm(name, stack.head_width, false);
        break;
      case Slot::kActivated:
        part.activated = linear(Role::kActivated, inner, stack.width);
        break;
      case Slot::kGated:
        part.gated = linear(Role::kGated, inner, stack.width);
        break;
      case Slot::kOutput:
        part.output = attends ? linear(Role::kOutput, stack.width, queries)
                              : linear(Role::kFeedForwardOutput, stack.width, inner);
        break;
    }
  }
  return part;
}

void Loader::layers(Stack& stack, const std::string& prefix, std::size_t count,
                    const LayerLayout& layout, std::size_t inner) {
  for (layer_ = 0; *layer_ < count; ++*layer_) {
    for (const SublayerLayout& part : layout)
      stack.sublayers.push_back(
          sublayer(stack, fmt::format("{}{}.", prefix, *layer_), part, inner));
  }
  layer_.reset();
  const std::string beyond = fmt::format("{}{}.", prefix, count);
  const auto next = weights_.entries().lower_bound(beyond);
  if (next != weights_.entries().end() && next->first.starts_with(beyond)) {
    config.refuse(fmt::format("it gives {} layers, but the weights hold {}; {}", count, next->first,
                              kMismatchCure));
  }
}

Activation Loader::activation(const std::string& name) const {
  if (name == "relu") return Activation::kRelu;
  if (name == "gelu") return Activation::kGelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") return Activation::kGeluTanh;
  if (name == "silu" || name == "swish") return Activation::kSilu;
  config.refuse(fmt::format(
      "the activation \"{}\" is not supported; use a model with relu, gelu, gelu_new or silu",
      name));
}

}  // namespace cled::lab
