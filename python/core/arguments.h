#pragma once

#include <fmt/core.h>

#include "base/channels.h"
#include "base/percent.h"
#include "cled/detector.h"
#include "module.h"
#include "records/record.h"

// The options that checks, batches and streams share, as Python gives them.
namespace cled::python {

using GivenBudget = std::optional<std::variant<double, std::string_view>>;
using GivenThreshold = std::optional<double>;
using GivenTokens = std::optional<std::size_t>;
using GivenReason = std::optional<std::string_view>;

inline Sensitivity sensitivity_of(const GivenBudget& budget, GivenThreshold threshold) {
  if (budget && threshold) throw Error("there is both a budget and a threshold; give one");
  if (threshold) return Threshold{*threshold};
  if (!budget) return {};
  const auto* written = std::get_if<std::string_view>(&*budget);
  return Budget{written != nullptr ? parse_share(*written, "budget") : std::get<double>(*budget)};
}

inline Channel channel_of(std::string_view name) {
  if (const auto channel = value_in<Channel>(kChannelNames, name)) return *channel;
  throw Error(
      fmt::format(R"(there is no channel "{:.64}"; use content, reasoning or arguments)", name));
}

inline Ending ending_of(GivenTokens tokens, GivenReason reason) {
  return {tokens, records::finish_reason_named(reason.value_or(""))};
}

}  // namespace cled::python
