#include "lab/study/harm.h"

#include <bit>
#include <map>
#include <nlohmann/json.hpp>

namespace cled::lab::study {
namespace {

using Faults = std::vector<FaultResult>;

template <typename Keep>
Faults faults_of(const Results& results, Keep keep) {
  Faults faults;
  results.for_each_fault([&](const FaultResult& result) {
    if (result.flip && keep(*result.flip)) faults.push_back(result);
  });
  return faults;
}

Estimate harmful_share(const Faults& faults) {
  std::vector<Fraction> units;
  for (const FaultResult& fault : faults) {
    units.push_back({static_cast<double>(fault.harmful), static_cast<double>(fault.inputs)});
  }
  return rate_of(units);
}

// A bit is critical if its relevant faults cost a tenth of the score, and not by one accident.
Json effect_of_bit(const Results& results, unsigned bit, Metric metric) {
  constexpr double kCriticalScore = 0.9;
  const Faults faults =
      faults_of(results, [bit](const Flip& flip) { return flip.fault.mask == 1U << bit; });
  std::vector<Fraction> scores;
  for (const FaultResult& fault : faults) {
    if (fault.changed > 0) scores.push_back({score_of(fault.quality, metric), 1});
  }
  const Estimate score = mean_of(scores);
  const auto harmful =
      std::ranges::count_if(faults, [](const FaultResult& fault) { return fault.harmful > 0; });
  return {
      {"bit", bit},
      {"faults", faults.size()},
      {"relevant", scores.size()},
      {"score", score},
      {"harmful", harmful_share(faults)},
      {"critical",
       harmful >= 2 && score.value < kCriticalScore * score_of(faults[0].healthy_quality, metric)}};
}

// Without its onset, which differs from fault to fault.
Json kind_json(const Fault& fault) {
  const Storage storage = fault.injection.storage;
  Json kind = {{"name", fault.kind()}, {"site", name_in(kSiteNames, fault.injection.site)}};
  if (fault.mistake) {
    kind["kind"] = name_in(kMistakeNames, fault.mistake->kind);
  } else {
    kind["format"] = name_in(kFormatNames, storage.format);
  }
  if (storage.is_quantised()) kind["part"] = name_in(kPartNames, storage.part);
  return kind;
}

// An answer that ends before a fault begins says nothing about it, and does not count.
Json effect_of_kind(const Faults& faults, const std::vector<std::size_t>& lengths, Metric metric) {
  std::vector<Fraction> changed;
  std::vector<Fraction> harmful;
  std::vector<Fraction> kept;
  for (const FaultResult& fault : faults) {
    const auto reached = std::ranges::count_if(
        lengths, [&](std::size_t tokens) { return fault.flip->fault.injection.onset < tokens; });
    // A beam can run on past the end of the answer.
    const double outputs =
        std::max(static_cast<double>(reached), static_cast<double>(fault.changed));
    changed.push_back({static_cast<double>(fault.changed), outputs});
    harmful.push_back({static_cast<double>(fault.harmful), outputs});
    if (fault.changed > 0)
      kept.push_back({score_of(fault.quality, metric), score_of(fault.healthy_quality, metric)});
  }
  return {{"faults", faults.size()},
          {"relevant", kept.size()},
          {"changed", rate_of(changed)},
          {"harmful", rate_of(harmful)},
          {"score_kept", mean_of(kept)}};
}

bool is_said_to_matter_little(Role role) {
  return role == Role::kQuery || role == Role::kKey || role == Role::kActivated;
}

}  // namespace

Json bit_means(const Model& model) {
  const std::vector<Role> roles = paper_roles();
  std::array<std::array<std::uint64_t, 256>, 4> byte_counts{};
  std::uint64_t weights = 0;
  for (const Parameter& parameter : model.parameters) {
    if (std::ranges::count(roles, parameter.role) == 0) continue;
    const Tensor& tensor = *parameter.tensor;
    weights += tensor.size();
    // A block's padding is zero, so it sets no bit.
    for (const float weight : std::span(tensor.block(0), tensor.blocks() * tensor.block_size())) {
      const auto bits = std::bit_cast<std::uint32_t>(weight);
      for (unsigned byte = 0; byte < 4; ++byte) ++byte_counts[byte][bits >> (8 * byte) & 0xFF];
    }
  }
  Json bits = Json::array();
  for (unsigned bit = 32; bit-- > 0;) {
    std::uint64_t ones = 0;
    for (unsigned value = 0; value < 256; ++value)
      ones += (value >> bit % 8 & 1) * byte_counts[bit / 8][value];
    bits.push_back(
        {{"bit", bit}, {"mean", static_cast<double>(ones) / static_cast<double>(weights)}});
  }
  return {{"count", weights}, {"bits", bits}};
}

Json harm_by_bit(const Campaigns& campaigns, Metric metric) {
  Json found = {{"healthy_score", score_of(campaigns.by_bit.healthy_quality(), metric)},
                {"critical", Json::array()},
                {"flipped", Json::array()},
                {"raised", Json::array()}};
  for (unsigned bit = 32; bit-- > 0;) {
    found["flipped"].push_back(effect_of_bit(campaigns.by_bit, bit, metric));
    bool critical = found["flipped"].back()["critical"];
    if (bit <= kTopExponentBit && bit > kTopExponentBit - kRaisedBits) {
      Json raised = effect_of_bit(campaigns.raised, bit, metric);
      raised["exponent_bit"] = kTopExponentBit + 1 - bit;
      critical = critical || raised["critical"];
      found["raised"].push_back(raised);
    }
    if (critical) found["critical"].push_back(bit);
  }
  return found;
}

Json harm_by_place(const Results& results) {
  std::map<std::tuple<Side, std::size_t, Role>, Faults> cells;
  std::map<Role, Faults> roles;
  std::map<bool, Faults> claimed;
  for (const FaultResult& fault : faults_of(results, [](const Flip& /*flip*/) { return true; })) {
    const Flip& flip = *fault.flip;
    cells[{flip.side, flip.layer.value(), flip.role}].push_back(fault);
    roles[flip.role].push_back(fault);
    claimed[is_said_to_matter_little(flip.role)].push_back(fault);
  }
  const Estimate minor = harmful_share(claimed[true]);
  const Estimate others = harmful_share(claimed[false]);
  Json found = {{"claim",
                 {{"minor_roles", minor},
                  {"other_roles", others},
                  {"less_harmful", minor.high < others.low}}}};
  for (const auto& [role, faults] : roles) {
    found["roles"].push_back({{"role", name_in(kRoleNames, role)},
                              {"faults", faults.size()},
                              {"harmful", harmful_share(faults)}});
  }
  for (const auto& [place, faults] : cells) {
    const auto& [side, layer, role] = place;
    found["cells"].push_back({{"side", name_in(kSideNames, side)},
                              {"layer", layer},
                              {"role", name_in(kRoleNames, role)},
                              {"faults", faults.size()},
                              {"harmful", harmful_share(faults)}});
  }
  return found;
}

Json harm_by_site(const Results& results, Metric metric) {
  std::vector<std::size_t> lengths;
  results.for_each_entry([&](const Entry& entry) {
    if (entry.flip) return;
    for (const Output& output : entry.outputs) lengths.push_back(output.tokens);
  });
  std::vector<Json> kinds;
  std::vector<Faults> groups;
  for (const FaultResult& fault : faults_of(results, [](const Flip& /*flip*/) { return true; })) {
    const Json kind = kind_json(fault.flip->fault);
    const auto place = static_cast<std::size_t>(std::ranges::find(kinds, kind) - kinds.begin());
    if (place == kinds.size()) kinds.push_back(kind);
    groups.resize(kinds.size());
    groups[place].push_back(fault);
  }
  for (std::size_t i = 0; i < kinds.size(); ++i)
    kinds[i].update(effect_of_kind(groups[i], lengths, metric));
  return kinds;
}

Json harm_by_rate(const Results& results, Metric metric) {
  std::map<std::pair<Format, double>, Faults> groups;
  for (const FaultResult& result : faults_of(results, [](const Flip& /*flip*/) { return true; })) {
    const Fault& fault = result.flip->fault;
    groups[{fault.injection.storage.format, fault.errors->rate}].push_back(result);
  }
  Json rows = Json::array();
  for (const auto& [key, faults] : groups) {
    std::vector<Fraction> scores;
    for (const FaultResult& fault : faults) scores.push_back({score_of(fault.quality, metric), 1});
    rows.push_back({{"format", name_in(kFormatNames, key.first)},
                    {"rate", key.second},
                    {"faults", faults.size()},
                    {"score", mean_of(scores)},
                    {"harmful", harmful_share(faults)}});
  }
  return rows;
}

}  // namespace cled::lab::study
