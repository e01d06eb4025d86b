#include "lab/faults/targets.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "cled/error.h"
#include "lab/faults/reach.h"

namespace cled::lab {
namespace {

constexpr std::string_view kWeightSuffix = ".weight";

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t best =
          std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

bool is_linear(const Parameter& parameter) {
  return parameter.role < Role::kEmbedding || parameter.role == Role::kHead;
}

bool fills_cache(const Parameter& parameter) {
  return parameter.side == Side::kDecoder &&
         (parameter.role == Role::kKey || parameter.role == Role::kValue);
}

// As transformers' caches are laid out, whatever the architecture calls its layers.
std::string cache_name(const Model& model, const Parameter& parameter) {
  return fmt::format("layers.{}.{}{}", parameter.layer.value_or(0),
                     reach_of(model, *parameter.tensor).cross_sublayer ? "cross_" : "",
                     parameter.role == Role::kKey ? "keys" : "values");
}

}  // namespace

std::vector<Parameter> targets_at(const Model& model, Site site) {
  if (site == Site::kWeights) return model.parameters;
  std::vector<Parameter> targets;
  for (const Parameter& parameter : model.parameters) {
    if (site == Site::kActivations && is_linear(parameter)) {
      targets.emplace_back(parameter).name.resize(parameter.name.size() - kWeightSuffix.size());
    } else if (site == Site::kCache && fills_cache(parameter)) {
      targets.emplace_back(parameter).name = cache_name(model, parameter);
    }
  }
  return targets;
}

Parameter target_of(const Model& model, const Fault& fault) {
  const std::vector<Parameter> targets = targets_at(model, fault.injection.site);
  const auto found = std::ranges::find(targets, fault.tensor, &Parameter::name);
  if (found == targets.end()) refuse_tensor_name(targets, fault.injection.site, fault.tensor);
  return *found;
}

bool can_be_quantised(const Parameter& weights) {
  return is_linear(weights) || weights.role == Role::kEmbedding;
}

void refuse_tensor_name(std::span<const Parameter> targets, Site site, std::string_view name) {
  name = name.substr(0, 200);
  const auto nearest = std::ranges::min_element(
      targets, {}, [name](const Parameter& target) { return edit_distance(name, target.name); });
  throw Error(fmt::format(
      "the model has no tensor \"{}\"; the nearest is {}, and `cled-lab tensors{}` lists all", name,
      nearest->name,
      site == Site::kWeights ? "" : fmt::format(" --site {}", name_in(kSiteNames, site))));
}

}  // namespace cled::lab
