#include "lab/faults/negligible.h"

#include <algorithm>
#include <cmath>

#include "lab/faults/targets.h"

namespace cled::lab {
namespace {

// In nats. Any change at all may round later sums otherwise, and so move a lead by a little.
constexpr double kRoundingAllowance = 1e-3;
// In nats, for a change as long as the row itself.
constexpr double kChangeAllowance = 100;

// The length of the change over that of the row. NaN or infinity if either is out of the ordinary.
double relative_size(const ChangedWeights& change) {
  const Tensor& tensor = *change.tensor;
  double moved = 0;
  double whole = 0;
  for (std::size_t column = 0; column < tensor.columns(); ++column) {
    const std::size_t offset = tensor.place(change.row, column).offset;
    const double before = tensor.block(change.block)[offset];
    const double difference = change.values.data()[offset] - before;
    moved += difference * difference;
    whole += before * before;
  }
  return std::sqrt(moved / whole);
}

}  // namespace

bool is_negligible(const Model& model, const Patch& patch, const Baseline& baseline) {
  const auto* change = change_in<ChangedWeights>(&patch);
  if (change == nullptr) return false;
  const auto weights = std::ranges::find(model.parameters, change->tensor, &Parameter::tensor);
  return can_be_quantised(*weights) &&
         kRoundingAllowance + kChangeAllowance * relative_size(*change) < baseline.narrowest_lead;
}

}  // namespace cled::lab
