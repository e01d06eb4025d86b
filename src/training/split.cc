#include "training/split.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/random.h"

namespace cled::training {
namespace {

constexpr std::size_t kNoFold = ~std::size_t{0};

// Positions in `rows` that must stay together.
using Unit = std::vector<std::size_t>;

std::vector<Unit> units_of(std::map<std::uint32_t, Unit>&& by_key) {
  std::vector<Unit> units;
  units.reserve(by_key.size());
  for (auto& entry : by_key) units.push_back(std::move(entry.second));
  return units;
}

// Gives each unit the fold that so far has the least of its kind.
class Dealer {
 public:
  Dealer(const Dataset& dataset, std::span<const std::size_t> rows, std::size_t folds)
      : dataset_(dataset), rows_(rows), loads_(folds) {}

  // A unit goes to a fold that one of its rows already has in `earlier`, if any has.
  std::vector<std::size_t> deal(std::vector<Unit> units, const std::vector<std::size_t>& earlier,
                                Random& random) {
    std::ranges::fill(loads_, Load{});
    random.shuffle(units);
    std::vector<std::size_t> folds(rows_.size(), kNoFold);
    for (const Unit& unit : units) {
      Load load{};
      std::vector<bool> holds_part(loads_.size());
      for (const std::size_t at : unit) {
        ++load[dataset_.samples.corrupted[rows_[at]]];
        if (earlier[at] != kNoFold) holds_part[earlier[at]] = true;
      }
      const std::size_t kind = load[1] > 0 ? 1 : 0;
      const auto rank = [&](std::size_t fold) {
        return std::pair(!holds_part[fold], loads_[fold][kind]);
      };
      std::size_t best = 0;
      for (std::size_t fold = 1; fold < loads_.size(); ++fold) {
        if (rank(fold) < rank(best)) best = fold;
      }
      loads_[best][0] += load[0];
      loads_[best][1] += load[1];
      for (const std::size_t at : unit) folds[at] = best;
    }
    return folds;
  }

 private:
  using Load = std::array<std::size_t, 2>;  // Healthy and corrupted rows.

  const Dataset& dataset_;
  std::span<const std::size_t> rows_;
  std::vector<Load> loads_;
};

}  // namespace

std::vector<Split> split_into_folds(const Dataset& dataset, std::span<const std::size_t> rows,
                                    std::size_t folds, std::uint64_t seed) {
  const auto keys_at = [&](std::size_t at) { return dataset.keys[rows[at]]; };
  std::map<std::uint32_t, Unit> by_input;
  std::map<std::uint32_t, Unit> by_group;
  std::vector<Unit> loose;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Keys keys = keys_at(at);
    if (keys.input != kNoKey) by_input[keys.input].push_back(at);
    if (keys.group != kNoKey) by_group[keys.group].push_back(at);
    if (keys.input == kNoKey && keys.group == kNoKey) loose.push_back({at});
  }
  // An input that lies within one group simply follows it, and loses no rows.
  std::erase_if(by_input, [&](const auto& entry) {
    const std::uint32_t group = keys_at(entry.second.front()).group;
    return group != kNoKey && std::ranges::all_of(entry.second, [&](std::size_t at) {
             return keys_at(at).group == group;
           });
  });
  std::vector<Unit> inputs = units_of(std::move(by_input));
  inputs.insert(inputs.end(), loose.begin(), loose.end());

  Random random(seed);
  Dealer dealer(dataset, rows, folds);
  const auto input_folds =
      dealer.deal(std::move(inputs), std::vector(rows.size(), kNoFold), random);
  const auto group_folds = dealer.deal(units_of(std::move(by_group)), input_folds, random);

  std::vector<Split> splits(folds);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const std::size_t one = input_folds[at] != kNoFold ? input_folds[at] : group_folds[at];
    const std::size_t other = group_folds[at] != kNoFold ? group_folds[at] : one;
    for (std::size_t fold = 0; fold < folds; ++fold) {
      if (one == fold && other == fold) splits[fold].test.push_back(rows[at]);
      if (one != fold && other != fold) splits[fold].train.push_back(rows[at]);
    }
  }
  return splits;
}

}  // namespace cled::training
