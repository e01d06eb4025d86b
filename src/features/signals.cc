#include "features/signals.h"

#include <unordered_map>
#include <vector>

namespace cled::features {
namespace {

constexpr auto kSlotOfRow = [] {
  std::array<std::size_t, table::kFeatures.size()> slots{};
  for (std::size_t row = 0; row < slots.size(); ++row) slots[row] = slot_of(row);
  return slots;
}();

std::vector<Signal> list_signals() {
  std::vector<Signal> signals;
  const auto add = [&signals](std::size_t from, std::size_t to) {
    const auto rows = std::span(table::kFeatures).first(to);
    for (std::size_t scale = 0; scale < kScales.size(); ++scale) {
      for (std::size_t row = from; row < to; ++row) {
        if (rows[row].form == table::kLevel) continue;
        signals.push_back({std::string(rows[row].name).append(".").append(kScales[scale].name),
                           kSlotOfRow[row] + scale * kRateSlots, &rows[row]});
      }
    }
    for (std::size_t row = from; row < to; ++row) {
      if (rows[row].form == table::kLevel)
        signals.push_back({std::string(rows[row].name), kSlotOfRow[row], &rows[row]});
    }
  };
  add(0, table::kRowsOfFormat2);
  for (std::size_t row = table::kRowsOfFormat2; row < table::kFeatures.size(); ++row)
    add(row, row + 1);
  return signals;
}

}  // namespace

std::span<const Signal> all_signals() {
  static const std::vector<Signal> kSignals = list_signals();
  return kSignals;
}

std::optional<std::size_t> signal_index(std::string_view name) {
  static const auto kIndices = [] {
    std::unordered_map<std::string_view, std::size_t> indices;
    for (const Signal& signal : all_signals()) indices.emplace(signal.name, indices.size());
    return indices;
  }();
  const auto found = kIndices.find(name);
  return found == kIndices.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace cled::features
