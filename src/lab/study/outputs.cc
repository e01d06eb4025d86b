#include "lab/study/outputs.h"

#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace cled::lab::study {
namespace {

using Group = std::vector<const Changed*>;

void collect(const Results& results, std::vector<Output>& healthy, std::vector<Changed>& changed) {
  results.for_each_entry([&](const Entry& entry) {
    for (const Output& output : entry.outputs) {
      if (entry.flip) {
        changed.push_back({entry.number, *entry.flip, output});
      } else if (output.input == healthy.size()) {
        healthy.push_back(output);
      }
    }
  });
}

void sort_into_kinds(Outputs& outputs, const InputSource& inputs) {
  constexpr std::size_t kSeveral = ~std::size_t{0};
  std::unordered_map<std::string_view, std::size_t> input_of;
  std::multimap<std::size_t, Changed*> by_input;
  for (auto* list : {&outputs.by_bit, &outputs.by_place, &outputs.search, &outputs.texts}) {
    for (Changed& changed : *list) {
      const std::size_t input = changed.output.input;
      by_input.emplace(input, &changed);
      std::size_t& first = input_of.try_emplace(changed.output.text, input).first->second;
      if (first != input) first = kSeveral;
    }
  }
  std::size_t place = 0;
  for_each_input(inputs, [&](const Input& input) {
    for (auto [at, end] = by_input.equal_range(place); at != end; ++at) {
      const Output& output = at->second->output;
      at->second->kind = kind_of({output.text, outputs.healthy[place].text, input.text,
                                  output.harmful, input_of[output.text] == kSeveral});
    }
    ++place;
  });
}

const Changed& commonest(const Group& group) {
  std::unordered_map<std::string_view, std::size_t> counts;
  for (const Changed* changed : group) ++counts[changed->output.text];
  return **std::ranges::max_element(
      group, {}, [&](const Changed* changed) { return counts[changed->output.text]; });
}

Json kinds_in(const Group& group) {
  std::map<Kind, Group> by_kind;
  for (const Changed* changed : group) by_kind[changed->kind].push_back(changed);
  Json kinds = Json::array();
  for (const auto& [kind, members] : by_kind) {
    const Changed& example = commonest(members);
    kinds.push_back({{"kind", name_in(kKindNames, kind)},
                     {"outputs", members.size()},
                     {"fault", example.flip.fault.name()},
                     {"input_id", Json::parse(example.output.input_id)},
                     {"text", example.output.text}});
  }
  return kinds;
}

}  // namespace

Outputs read_outputs(const Campaigns& campaigns, const InputSource& inputs) {
  Outputs outputs;
  collect(campaigns.by_bit, outputs.healthy, outputs.by_bit);
  collect(campaigns.raised, outputs.healthy, outputs.by_bit);
  collect(campaigns.by_place, outputs.healthy, outputs.by_place);
  collect(campaigns.by_site, outputs.healthy, outputs.by_site);
  collect(campaigns.by_damage, outputs.healthy, outputs.by_site);
  if (campaigns.search) collect(*campaigns.search, outputs.healthy, outputs.search);
  if (campaigns.texts) collect(*campaigns.texts, outputs.healthy, outputs.texts);
  sort_into_kinds(outputs, inputs);
  return outputs;
}

Json typical_outputs(const Outputs& outputs) {
  std::map<unsigned, Group, std::greater<>> by_bit;
  for (const Changed& changed : outputs.by_bit) {
    if (changed.output.harmful) by_bit[changed.flip.fault.bits().front()].push_back(&changed);
  }
  std::map<std::pair<Side, std::size_t>, Group> by_layer;
  for (const Changed& changed : outputs.by_place) {
    if (changed.output.harmful)
      by_layer[{changed.flip.side, changed.flip.layer.value()}].push_back(&changed);
  }
  Json found = {{"healthy_text", outputs.healthy.front().text},
                {"by_bit", Json::array()},
                {"by_layer", Json::array()}};
  for (const auto& [bit, group] : by_bit)
    found["by_bit"].push_back({{"bit", bit}, {"kinds", kinds_in(group)}});
  for (const auto& [place, group] : by_layer) {
    found["by_layer"].push_back({{"side", name_in(kSideNames, place.first)},
                                 {"layer", place.second},
                                 {"kinds", kinds_in(group)}});
  }
  return found;
}

}  // namespace cled::lab::study
