#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

#include "base/progress.h"
#include "lab/runtime/checkpoint/json_file.h"
#include "lab/runtime/checkpoint/safetensors.h"
#include "lab/runtime/model/layout.h"

namespace cled::lab {

// Reads tensors into a model and lists them as its parameters. Every method throws Error.
class Loader {
 public:
  Loader(const std::filesystem::path& folder, Model& target, const Progress& progress);

  [[nodiscard]] bool has(const std::string& name) const {
    return weights_.entries().contains(name);
  }

  const Tensor* matrix(const std::string& name, Role role, std::size_t rows, std::size_t columns);
  const Tensor* vector(const std::string& name, Role role, std::size_t size);
  // Of name.weight and, if `biased`, name.bias.
  Norm norm(const std::string& name, std::size_t size, bool biased);

  // Loads the embedding, which checkpoints store under any of several names, and the output layer.
  const Tensor* embedding_and_head(std::initializer_list<const char*> names, std::size_t width,
                                   bool tied_by_default);

  // Adds the layers PREFIX0., PREFIX1. and so on to a stack that has its widths, and refuses
  // weights that have more. `inner` is the width of the feed-forward block.
  void layers(Stack& stack, const std::string& prefix, std::size_t count, const LayerLayout& layout,
              std::size_t inner);

  [[nodiscard]] Activation activation(const std::string& name) const;

  const JsonFile config;
  Model& model;
  Side side = Side::kBoth;  // Of the tensors loaded next.

 private:
  const Tensor* load(const std::string& name, Role role, const std::vector<std::size_t>& shape);
  Sublayer sublayer(const Stack& stack, const std::string& layer, const SublayerLayout& layout,
                    std::size_t inner);
  [[nodiscard]] bool holds_same_values(const std::string& name, const Tensor& tensor) const;

  Safetensors weights_;
  const Progress& progress_;
  std::optional<std::size_t> layer_;
};

void load_t5(Loader& loader);
void load_bart(Loader& loader, bool marian);
// Llama, and the families that differ from it in little.
std::vector<std::string_view> llama_model_types();
void load_llama(Loader& loader);

}  // namespace cled::lab
