// The numbers of `cled report --json`. Later versions only add members.
#include <fmt/format.h>

#include <cmath>

#include "base/channels.h"
#include "logs/times.h"
#include "records/json_document.h"
#include "report/words.h"

namespace cled::report {
namespace {

using records::json_object;
using records::json_string;
using records::JsonMembers;

template <typename Items, typename Write>
std::string list_of(const Items& items, Write write) {
  std::vector<std::string> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(write(item));
  return records::json_array(values);
}

std::string number(double value) { return fmt::format("{:.6g}", value); }
std::string name_or_null(std::string_view name) {
  return name.empty() ? "null" : json_string(name);
}
std::string time_or_null(double time, const Summary& summary) {
  return time != kNoTime && summary.step_field.empty() ? json_string(logs::iso_time(time)) : "null";
}
// Left out unless the report goes by one.
std::string step_json(double time, const Summary& summary) {
  return summary.step_field.empty() ? "" : time == kNoTime ? "null" : fmt::to_string(time);
}

std::string count_json(const Count& count, JsonMembers members = {}) {
  const auto [low, high] = count.interval();
  members.insert(members.end(), {{"total", fmt::to_string(count.total)},
                                 {"flagged", fmt::to_string(count.flagged)},
                                 {"share", number(count.share())},
                                 {"low", number(low)},
                                 {"high", number(high)}});
  return json_object(members);
}

std::string group_json(const Group& group) {
  return count_json(group.count, {{"name", name_or_null(group.name)}});
}

std::string moment_json(const Moment& moment, const Summary& summary) {
  return json_object({{"time", time_or_null(moment.time, summary)},
                      {"step", step_json(moment.time, summary)},
                      {"place", json_string(moment.place)}});
}

std::string says_json(const Statement& statement) {
  return json_string(statement.headline + ' ' + statement.evidence);
}

std::string finding_json(const Finding& finding, const Summary& summary) {
  constexpr std::array<std::string_view, 3> kSigns = {"flags", "scores", "over_budget"};
  return json_object({{"replica", name_or_null(finding.replica)},
                      {"model", name_or_null(finding.model)},
                      {"sign", json_string(name_in(kSigns, finding.sign))},
                      {"began", moment_json(finding.began, summary)},
                      {"from_the_start", fmt::to_string(finding.from_the_start)},
                      {"ended", finding.ended ? moment_json(*finding.ended, summary) : "null"},
                      {"before", count_json(finding.before)},
                      {"during", count_json(finding.during)},
                      {"peers", count_json(finding.peers)},
                      {"kind", name_or_null(finding.kind)},
                      {"says", says_json(statement_of(finding, summary))}});
}

std::string outage_json(const Outage& outage) {
  return json_object({{"replica", json_string(outage.replica)},
                      {"requests", fmt::to_string(outage.requests.total)},
                      {"failed", fmt::to_string(outage.requests.flagged)},
                      {"says", says_json(statement_of(outage))}});
}

std::string example_json(const Example& example, const Summary& summary) {
  const std::optional<Excerpt>& words = example.excerpt;
  return json_object({{"id", name_or_null(example.id)},
                      {"place", json_string(example.place)},
                      {"turn", example.turn > 0 ? fmt::to_string(example.turn) : ""},
                      {"channel", json_string(name_in(kChannelNames, example.channel))},
                      {"model", name_or_null(example.model)},
                      {"replica", name_or_null(example.replica)},
                      {"time", time_or_null(example.time, summary)},
                      {"step", step_json(example.time, summary)},
                      {"score", number(example.score)},
                      {"kind", json_string(example.kind)},
                      {"start", fmt::to_string(example.start)},
                      {"end", fmt::to_string(example.end)},
                      {"excerpt", words ? json_object({{"prompt", json_string(words->prompt)},
                                                       {"before", json_string(words->before)},
                                                       {"bad", json_string(words->bad)},
                                                       {"after", json_string(words->after)}})
                                        : ""}});
}

}  // namespace

std::string as_json(const Summary& summary) {
  double next = summary.stretches.start;
  const auto stretch_json = [&](const Count& count) {
    const double from = std::exchange(next, next + summary.stretches.width);
    const bool is_a_time = summary.has_times && summary.step_field.empty();
    return count_json(
        count, {{"from", is_a_time ? time_or_null(from, summary) : fmt::format("{:.15g}", from)}});
  };
  const Waste& waste = summary.waste;
  return json_object(
      {{"version", "1"},
       {"detector", json_string(summary.detector)},
       {"budget", number(summary.budget)},
       {"files", list_of(summary.files, json_string)},
       {"layouts", list_of(summary.layouts, json_string)},
       {"rows", fmt::to_string(summary.rows)},
       {"failed_requests", fmt::to_string(summary.failed_requests)},
       {"rows_without_text", fmt::to_string(summary.rows_without_text)},
       {"errors", fmt::to_string(summary.errors)},
       {"verification",
        summary.verified.total + summary.unverified > 0
            ? count_json(summary.verified, {{"unchecked", fmt::to_string(summary.unverified)}})
            : ""},
       {"caveats", list_of(summary.caveats, json_string)},
       {"first_time", time_or_null(summary.first_time, summary)},
       {"last_time", time_or_null(summary.last_time, summary)},
       {"first_step", step_json(summary.first_time, summary)},
       {"last_step", step_json(summary.last_time, summary)},
       {"answers", count_json(summary.answers)},
       {"texts", count_json(summary.texts)},
       {"findings",
        list_of(summary.findings, [&](const Finding& one) { return finding_json(one, summary); })},
       {"outages", list_of(summary.outages, outage_json)},
       {"models", list_of(summary.models, group_json)},
       {"replicas", list_of(summary.replicas, group_json)},
       {"channels", list_of(summary.channels, group_json)},
       {"kinds", list_of(summary.kinds, group_json)},
       {"over_time", list_of(summary.stretches.all, stretch_json)},
       {"loops", json_object({{"answers", fmt::to_string(waste.answers)},
                              {"tokens", fmt::format("{:.0f}", waste.tokens)},
                              {"of_tokens", fmt::format("{:.0f}", waste.all_tokens)},
                              {"from_bytes", fmt::to_string(waste.is_from_bytes)}})},
       {"worst",
        list_of(summary.worst, [&](const Example& one) { return example_json(one, summary); })}});
}

}  // namespace cled::report
