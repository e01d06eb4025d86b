#include "lab/faults/flip.h"

#include <fmt/core.h>

#include "cled/error.h"
#include "lab/faults/bit_errors.h"
#include "lab/faults/reach.h"
#include "lab/faults/targets.h"

namespace cled::lab {
namespace {

BitFlip flip_in_row(const Fault& fault, std::size_t width) {
  return {fault.index % width, {fault.mask, fault.injection.stuck_at}, fault.injection.storage};
}

std::vector<float> flipped_row(const Parameter& weights, const Fault& fault) {
  const Tensor& tensor = *weights.tensor;
  if (fault.index >= tensor.size()) {
    throw Error(fmt::format("the index {} is out of range for {}; give one from 0 to {}",
                            fault.index, fault.tensor, tensor.size() - 1));
  }
  if (fault.injection.storage.is_quantised() && !can_be_quantised(weights)) {
    throw Error(fmt::format(
        "servers do not quantise {}; name a matrix, or give the format f32, f16 or bf16",
        fault.tensor));
  }
  std::vector<float> row = tensor.row(fault.index / tensor.columns());
  flip_in_row(fault, row.size()).apply(row);
  return row;
}

ChangedWeights changed_weights(const Parameter& weights, const Fault& fault) {
  const Tensor& tensor = *weights.tensor;
  ChangedWeights change(tensor, fault.index / tensor.columns(), flipped_row(weights, fault));
  change.output_only = weights.role == Role::kHead;
  return change;
}

FlippedOutput flipped_output(const Model& model, const Parameter& layer, const Fault& fault) {
  using enum FlippedOutput::Span;
  const bool runs_once = !reach_of(model, *layer.tensor).decoder_stage;
  if (runs_once && fault.injection.onset > 0) {
    throw Error(fmt::format("{} runs only before the first output token; leave out the onset",
                            fault.tensor));
  }
  const std::size_t width = layer.tensor->rows();
  return {layer.tensor,
          layer.role == Role::kHead ? kLast
          : runs_once               ? kInput
                                    : kPrompt,
          fault.index / width, flip_in_row(fault, width)};
}

FlippedCache flipped_cache(const Model& model, const Parameter& cache, const Fault& fault) {
  const Reach reach = reach_of(model, *cache.tensor);
  const std::size_t width = cache.tensor->rows();
  return {reach.cross_sublayer ? *reach.cross_sublayer : reach.decoder_stage.value_or(1) - 1,
          cache.role == Role::kKey, fault.index / width, flip_in_row(fault, width)};
}

}  // namespace

Flip locate(const Model& model, const Fault& fault) {
  if (fault.mistake || fault.errors) return {fault};
  const Parameter target = target_of(model, fault);
  Flip flip{fault, target.role, target.side, target.layer};
  if (fault.injection.site == Site::kWeights) {
    flip.after = flipped_row(target, fault)[fault.index % target.tensor->columns()];
    flip.before = target.tensor->at(fault.index);
  }
  return flip;
}

Patch make_patch(const Deployment& deployment, const Fault& fault) {
  const std::size_t onset = fault.injection.onset;
  if (fault.mistake) return patch_for(deployment, *fault.mistake, onset);
  const Model& model = *deployment.model;
  if (fault.errors) return {scatter_errors(model, fault)};
  const Parameter target = target_of(model, fault);
  if (fault.injection.site == Site::kWeights) return {changed_weights(target, fault), onset};
  if (fault.injection.site == Site::kCache) return {flipped_cache(model, target, fault), onset};
  return {flipped_output(model, target, fault), onset};
}

}  // namespace cled::lab
