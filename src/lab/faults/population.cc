#include "lab/faults/population.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "lab/faults/bit_errors.h"
#include "lab/faults/reach.h"
#include "lab/faults/targets.h"

namespace cled::lab {
namespace {

using Draw = std::function<Fault(Random&)>;

bool matches(const std::string& pattern, const Parameter& target) {
  return fnmatch(pattern.c_str(), target.name.c_str(), 0) == 0;
}

template <typename List, typename Value>
bool allows(const List& list, const Value& value) {
  return list.empty() || std::find(list.begin(), list.end(), value) != list.end();
}

bool is_used_in_every_step(const Model& model, Site site, const Parameter& target) {
  return site == Site::kCache || reach_of(model, *target.tensor).decoder_stage;
}

bool is_selected(const Model& model, const Selection& selection, const Parameter& target) {
  const Injection& injection = selection.injection;
  const auto named = [&](const std::string& pattern) { return matches(pattern, target); };
  return (selection.tensors.empty() || std::ranges::any_of(selection.tensors, named)) &&
         allows(selection.roles, target.role) && allows(selection.layers, target.layer) &&
         (selection.side == Side::kBoth || selection.side == target.side) &&
         (injection.onset == 0 || is_used_in_every_step(model, injection.site, target)) &&
         (!injection.storage.is_quantised() || can_be_quantised(target));
}

// By name. A tensor with several names counts once, under its own if that is selected.
std::vector<Parameter> selected_targets(const Model& model, const Selection& selection) {
  const std::vector<Parameter> all = targets_at(model, selection.injection.site);
  for (const std::string& pattern : selection.tensors) {
    const auto named = [&](const Parameter& target) { return matches(pattern, target); };
    if (std::ranges::none_of(all, named))
      refuse_tensor_name(all, selection.injection.site, pattern);
  }
  std::vector<Parameter> selected;
  for (const Parameter& target : all) {
    const bool counted = std::ranges::count(selected, target.tensor, &Parameter::tensor) > 0;
    if (!counted && is_selected(model, selection, target)) selected.push_back(target);
  }
  if (selected.empty()) throw EmptySelection();
  std::ranges::sort(selected, {}, &Parameter::name);
  return selected;
}

std::uint32_t selected_mask(const Selection& selection) {
  const unsigned width = selection.injection.storage.bits();
  std::uint32_t mask = selection.bits.empty() ? ~0U >> (32 - width) : 0;
  for (const std::size_t bit : selection.bits) {
    if (bit >= width) {
      throw Error(fmt::format("the bit {} is out of range; give bits from 0 (lowest) to {}", bit,
                              width - 1));
    }
    mask |= 1U << bit;
  }
  if (std::cmp_less(std::popcount(mask), selection.bits_at_once)) {
    throw Error(fmt::format("there are only {} bits to choose from; lower --bits-at-once",
                            std::popcount(mask)));
  }
  return mask;
}

// Adds bits of `allowed` to `mask`, uniformly, until it has `count`.
std::uint32_t draw_bits(std::uint32_t mask, std::uint32_t allowed, std::size_t count,
                        Random& random) {
  while (std::cmp_less(std::popcount(mask), count)) {
    std::uint32_t left = allowed & ~mask;
    for (auto skipped = random.below(std::popcount(left)); skipped > 0; --skipped) left &= left - 1;
    mask |= 1U << std::countr_zero(left);
  }
  return mask;
}

// Uniform over the steps from `first` on that an answer can have.
std::size_t draw_step(std::size_t first, std::size_t max_new, Random& random) {
  return first + random.below(std::max(max_new, first + 1) - first);
}

Draw in_weights(const Model& model, const Selection& selection) {
  const std::uint32_t mask = selected_mask(selection);
  WeightBits bits(selected_targets(model, selection), selection.injection.storage, mask,
                  selection.direction);
  if (bits.size() == 0) throw EmptySelection();
  return [bits = std::move(bits), mask, selection](Random& random) {
    Fault fault = bits.at(random.below(bits.size()));
    fault.mask = draw_bits(fault.mask, mask, selection.bits_at_once, random);
    fault.injection = selection.injection;
    return fault;
  };
}

bool narrows_more_than_tensors(const Selection& selection) {
  return !selection.bits.empty() || selection.direction != Direction::kAny ||
         !selection.roles.empty() || selection.side != Side::kBoth || !selection.layers.empty() ||
         selection.bits_at_once > 1;
}

Draw at_error_rate(const Model& model, const Selection& selection) {
  if (narrows_more_than_tensors(selection))
    throw Error("bit errors strike every bit of whole matrices; choose those with --tensors alone");
  const std::string patterns =
      selection.tensors.empty() ? "*" : fmt::format("{}", fmt::join(selection.tensors, "+"));
  require_errors_fit(selection.injection, selection.error_rate, patterns);
  matrices_matching(model, patterns);
  return [=](Random& random) {
    const auto seed = static_cast<std::uint32_t>(random.below(1'000'000'000));
    return Fault{.tensor = patterns,
                 .injection = selection.injection,
                 .errors = BitErrors{selection.error_rate, seed}};
  };
}

// Uniform over the numbers that the targets have for one position.
Fault draw_number(const std::vector<Parameter>& targets, bool any_position, Random& random) {
  std::size_t numbers = 0;
  for (const Parameter& target : targets) numbers += target.tensor->rows();
  std::size_t column = random.below(numbers);
  auto target = targets.begin();
  for (; column >= target->tensor->rows(); ++target) column -= target->tensor->rows();
  const std::size_t position = any_position ? random.below(kMaxTokens) : 0;
  return {target->name, position * target->tensor->rows() + column};
}

// In activations or a cache: first the step, and then a number among those that it uses.
Draw in_passing_values(const Deployment& deployment, const Selection& selection) {
  const Injection injection = selection.injection;
  if (selection.direction != Direction::kAny) {
    throw Error(fmt::format("the bits of the {} differ from input to input; leave out --direction",
                            name_in(kSiteNames, injection.site)));
  }
  const std::uint32_t mask = selected_mask(selection);
  const std::vector<Parameter> at_first = selected_targets(*deployment.model, selection);
  std::vector<Parameter> later = at_first;
  std::erase_if(later, [&](const Parameter& target) {
    return !is_used_in_every_step(*deployment.model, injection.site, target);
  });
  const bool of_cache = injection.site == Site::kCache;
  const bool lasts = injection.stuck_at && !of_cache;  // So it has no one step or position.
  return [=, fixed = selection.fixed_onset || later.empty() || lasts](Random& random) {
    const std::size_t step =
        fixed ? injection.onset : draw_step(of_cache ? 1 : 0, deployment.max_new, random);
    Fault fault =
        draw_number(step == 0 ? at_first : later, of_cache || (step == 0 && !lasts), random);
    fault.mask = draw_bits(0, mask, selection.bits_at_once, random);
    fault.injection = injection;
    fault.injection.onset = step;
    return fault;
  };
}

Draw in_deployment(const Deployment& deployment, const Selection& selection) {
  if (narrows_more_than_tensors(selection) || !selection.tensors.empty()) {
    throw Error(
        "a fault of deployment has no bit, tensor or layer; choose among them with --kinds");
  }
  std::vector<Mistake::Kind> kinds;
  for (std::size_t index = 0; index < kMistakeNames.size(); ++index) {
    const auto kind = static_cast<Mistake::Kind>(index);
    if (!allows(selection.kinds, kind)) continue;
    const std::string_view obstacle = deployment.obstacle_to(kind, selection.injection.onset);
    if (obstacle.empty()) {
      kinds.push_back(kind);
    } else if (!selection.kinds.empty()) {
      throw Error(fmt::format("{}: {}", kMistakeNames[index], obstacle));
    }
  }
  return [=, injection = selection.injection, fixed = selection.fixed_onset](Random& random) {
    const Mistake mistake = draw_mistake(deployment, kinds[random.below(kinds.size())], random);
    Fault fault{.tensor = "", .injection = injection, .mistake = mistake};
    if (mistake.is_of_cache() && !fixed)
      fault.injection.onset = draw_step(1, deployment.max_new, random);
    return fault;
  };
}

}  // namespace

Population::Population(const Deployment& deployment, const Selection& selection) {
  require_coherent(selection.injection);
  const Site site = selection.injection.site;
  if (site != Site::kDeployment && !selection.kinds.empty())
    throw Error("--kinds chooses among faults of deployment; add --site deployment");
  if (selection.bits_at_once > 1 && selection.direction != Direction::kAny)
    throw Error("several bits at once flip either way; leave out --direction");
  if (selection.error_rate > 0) {
    draw_ = at_error_rate(*deployment.model, selection);
  } else if (site == Site::kWeights) {
    draw_ = in_weights(*deployment.model, selection);
  } else if (site == Site::kDeployment) {
    draw_ = in_deployment(deployment, selection);
  } else {
    draw_ = in_passing_values(deployment, selection);
  }
}

Fault Population::draw(std::uint64_t seed, std::size_t number) const {
  Random random(seed, number);
  return with_earliest_onset(draw_(random));
}

}  // namespace cled::lab
