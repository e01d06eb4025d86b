#include "lab/study/fault_lists.h"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/random.h"
#include "lab/faults/bit_errors.h"

namespace cled::lab::study {
namespace {

struct Stratum {
  Selection selection;
  std::size_t every;  // It gets one fault in so many trials.
};

// `experiment` keeps the lists independent of one another.
std::vector<Fault> draw_in_passes(const Deployment& deployment, const std::vector<Stratum>& strata,
                                  std::size_t trials, std::uint64_t seed,
                                  std::uint64_t experiment) {
  std::vector<std::optional<Population>> populations(strata.size());
  for (std::size_t i = 0; i < strata.size(); ++i) {
    try {
      populations[i].emplace(deployment, strata[i].selection);
    } catch (const EmptySelection&) {
      continue;  // A finding: the report says that the model has no such weight.
    }
  }
  std::vector<Fault> faults;
  seed = Random(seed, experiment).next();
  for (std::size_t trial = 0; trial < trials; ++trial) {
    for (std::size_t i = 0; i < strata.size(); ++i) {
      if (populations[i] && trial % strata[i].every == 0)
        faults.push_back(populations[i]->draw(seed, faults.size()));
    }
  }
  return faults;
}

}  // namespace

std::vector<Fault> faults_by_bit(const Deployment& deployment, std::size_t trials,
                                 std::uint64_t seed) {
  std::vector<Stratum> strata;
  for (std::size_t bit = 0; bit < 32; ++bit)
    strata.push_back({{.bits = {bit}, .roles = paper_roles()}, bit < kLowestExponentBit ? 4U : 1U});
  return draw_in_passes(deployment, strata, trials, seed, 1);
}

std::vector<Fault> faults_that_raise(const Deployment& deployment, std::size_t trials,
                                     std::uint64_t seed) {
  std::vector<Stratum> strata;
  for (std::size_t rank = 0; rank < kRaisedBits; ++rank) {
    strata.push_back({{.bits = {kTopExponentBit - rank},
                       .direction = Direction::kZeroToOne,
                       .roles = paper_roles()},
                      2});
  }
  return draw_in_passes(deployment, strata, trials, seed, 2);
}

std::vector<Fault> faults_by_place(const Deployment& deployment, std::size_t trials,
                                   std::uint64_t seed) {
  const std::vector<Role> roles = paper_roles();
  std::set<std::tuple<Side, std::size_t, Role>> places;
  for (const Parameter& parameter : deployment.model->parameters) {
    if (std::ranges::count(roles, parameter.role) > 0)
      places.emplace(parameter.side, parameter.layer.value(), parameter.role);
  }
  std::vector<Stratum> strata;
  strata.reserve(places.size());
  for (const auto& [side, layer, role] : places) {
    strata.push_back({{.bits = {kTopExponentBit},
                       .direction = Direction::kZeroToOne,
                       .roles = {role},
                       .side = side,
                       .layers = {layer}},
                      12});
  }
  return draw_in_passes(deployment, strata, trials, seed, 3);
}

std::vector<Fault> faults_by_site(const Deployment& deployment, std::size_t trials,
                                  std::uint64_t seed) {
  std::vector<Stratum> strata;
  const auto add_bits = [&](const Injection& injection, const std::vector<Role>& roles) {
    for (std::size_t bit = 0; bit < injection.storage.bits(); ++bit)
      strata.push_back({{.bits = {bit}, .roles = roles, .injection = injection}, 24});
  };
  for (std::size_t index = 0; index < kFormatNames.size(); ++index) {
    const Storage values{static_cast<Format>(index)};
    add_bits({.storage = values}, paper_roles());
    if (values.is_quantised()) add_bits({.storage = {values.format, Part::kScale}}, paper_roles());
  }
  add_bits({Site::kActivations}, {});
  add_bits({Site::kCache}, {});
  for (std::size_t index = 0; index < kMistakeNames.size(); ++index) {
    const auto kind = static_cast<Mistake::Kind>(index);
    if (deployment.obstacle_to(kind, 0).empty())
      strata.push_back({{.injection = {Site::kDeployment}, .kinds = {kind}}, 3});
  }
  return draw_in_passes(deployment, strata, trials, seed, 4);
}

std::vector<Fault> faults_by_damage(const Deployment& deployment, std::size_t trials,
                                    std::uint64_t seed) {
  std::vector<Stratum> strata;
  for (const std::size_t bits : {2, 4})
    strata.push_back({{.roles = paper_roles(), .bits_at_once = bits}, 1});
  for (const bool value : {false, true}) {
    strata.push_back({{.roles = paper_roles(), .injection = {.stuck_at = value}}, 1});
    strata.push_back({{.injection = {.site = Site::kActivations, .stuck_at = value}}, 1});
  }
  return draw_in_passes(deployment, strata, trials, seed, 5);
}

std::vector<Fault> faults_by_rate(const Deployment& deployment, std::size_t trials,
                                  std::uint64_t seed) {
  constexpr std::array kRates = {1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7,
                                 1e-6,  1e-5,  1e-4,  1e-3, 1e-2};
  constexpr std::ptrdiff_t kDecades = 4;
  double bits = 0;
  for (const Parameter& matrix : matrices_matching(*deployment.model, "*"))
    bits += 32 * static_cast<double>(matrix.tensor->size());
  // A float fails at its first flip in a top bit, and an integer only at a great many.
  const auto* highest = kRates.end() - kDecades;
  const auto* first_flip = std::lower_bound(kRates.begin(), highest, 1 / bits);
  std::vector<Stratum> strata;
  for (const Format format : {Format::kF32, Format::kF16, Format::kInt8}) {
    for (const double rate : std::span(format == Format::kInt8 ? highest : first_flip, kDecades))
      strata.push_back({{.injection = {.storage = {format}}, .error_rate = rate}, 4});
  }
  return draw_in_passes(deployment, strata, trials, seed, 6);
}

std::vector<Fault> faults_in_turn(std::span<const Fault> relevant, const Schedule& schedule) {
  constexpr std::size_t kMostTurns = 32;
  std::vector<std::vector<std::size_t>> numbers_of(relevant.size());
  std::vector<Fault> faults;
  for (std::size_t next = 0, refused = 0;
       refused < relevant.size() &&
       faults.size() < std::min(kMaxFaults, kMostTurns * relevant.size());
       next = (next + 1) % relevant.size()) {
    const std::size_t number = faults.size() + 1;
    const auto overlaps = [&](std::size_t earlier) {
      return schedule.pairs(earlier, schedule.first_input(number)) ||
             schedule.pairs(number, schedule.first_input(earlier));
    };
    if (std::ranges::any_of(numbers_of[next], overlaps)) {
      ++refused;
      continue;
    }
    refused = 0;
    numbers_of[next].push_back(number);
    faults.push_back(relevant[next]);
  }
  return faults;
}

}  // namespace cled::lab::study
