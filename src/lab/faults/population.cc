#include "lab/faults/population.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <tbb/parallel_for_each.h>

#include <algorithm>
#include <bit>

#include "base/random.h"
#include "cled/error.h"
#include "lab/faults/reach.h"

namespace cled::lab {
namespace {

bool matches(const std::string& pattern, const Parameter& parameter) {
  return fnmatch(pattern.c_str(), parameter.name.c_str(), 0) == 0;
}

template <typename List, typename Value>
bool allows(const List& list, const Value& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

bool is_selected(const Model& model, const Selection& selection, const Parameter& parameter) {
  const auto named = [&](const std::string& pattern) { return matches(pattern, parameter); };
  return (selection.tensors.empty() || std::ranges::any_of(selection.tensors, named)) &&
         allows(selection.roles, parameter.role) && allows(selection.layers, parameter.layer) &&
         (selection.side == Side::kBoth || selection.side == parameter.side) &&
         (selection.manner.onset == 0 || reach_of(model, *parameter.tensor).decoder_stage);
}

// A tensor with several names counts once, under its own if that is selected.
std::vector<const Parameter*> selected_parameters(const Model& model, const Selection& selection) {
  for (const std::string& pattern : selection.tensors) {
    const auto named = [&](const Parameter& parameter) { return matches(pattern, parameter); };
    if (std::ranges::none_of(model.parameters, named)) refuse_tensor_name(model, pattern);
  }
  std::vector<const Parameter*> selected;
  for (const Parameter& parameter : model.parameters) {
    const bool counted = std::ranges::count(selected, parameter.tensor, &Parameter::tensor) > 0;
    if (!counted && is_selected(model, selection, parameter)) selected.push_back(&parameter);
  }
  std::ranges::sort(selected, {}, &Parameter::name);
  return selected;
}

}  // namespace

Population::Population(const Model& model, const Selection& selection)
    : manner_(selection.manner), direction_(selection.direction) {
  const unsigned width = bits_in(manner_.format);
  if (selection.bits.empty()) mask_ = ~0U >> (32 - width);
  for (const std::size_t bit : selection.bits) {
    if (bit >= width)
      throw Error(fmt::format("the bit {} is out of range; give bits from 0 (lowest) to {} (sign)",
                              bit, width - 1));
    mask_ |= 1U << bit;
  }
  for (const Parameter* parameter : selected_parameters(model, selection)) {
    for (std::size_t index = 0; index < parameter->tensor->blocks(); ++index)
      blocks_.push_back({parameter, index});
  }
  tbb::parallel_for_each(blocks_, [this](Block& block) { block.end = count(block); });
  std::uint64_t total = 0;
  for (Block& block : blocks_) block.end = total += block.end;
  if (total == 0) throw EmptySelection();
}

std::uint32_t Population::selected_bits(float weight) const {
  if (direction_ == Direction::kAny) return mask_;
  const std::uint32_t bits = to_bits(weight, manner_.format);
  return mask_ & (direction_ == Direction::kOneToZero ? bits : ~bits);
}

std::uint64_t Population::count(const Block& block) const {
  const Tensor& tensor = *block.parameter->tensor;
  const std::size_t first = block.index * kPanel;
  const std::size_t end = std::min(first + kPanel, tensor.rows());
  if (direction_ == Direction::kAny) return (end - first) * tensor.columns() * std::popcount(mask_);
  std::uint64_t total = 0;
  for (std::size_t column = 0; column < tensor.columns(); ++column) {
    for (std::size_t row = first; row < end; ++row)
      total += std::popcount(selected_bits(value_of(tensor, row, column, nullptr)));
  }
  return total;
}

Fault Population::draw(std::uint64_t seed, std::size_t number) const {
  std::uint64_t rank = Random(seed, number).below(blocks_.back().end);
  const auto block = std::ranges::upper_bound(blocks_, rank, {}, &Block::end);
  if (block != blocks_.begin()) rank -= block[-1].end;
  const Tensor& tensor = *block->parameter->tensor;
  std::size_t index = block->index * kPanel * tensor.columns();
  if (direction_ == Direction::kAny) {
    index += rank / std::popcount(mask_);
    rank %= std::popcount(mask_);
  }
  for (;; ++index) {
    for (std::uint32_t bits = selected_bits(tensor.at(index)); bits != 0; bits &= bits - 1) {
      if (rank-- == 0)
        return {block->parameter->name, index, static_cast<unsigned>(std::countr_zero(bits)),
                manner_};
    }
  }
}

}  // namespace cled::lab
