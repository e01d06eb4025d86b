#include "proxy/probe/baseline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/files.h"
#include "base/place.h"
#include "base/utf8.h"
#include "wire/writer.h"

namespace cled::proxy {

using namespace wire;
namespace {

constexpr std::string_view kBaselineFormat = "cled-probe-baseline";
constexpr std::size_t kBaselineVersion = 1;
constexpr std::size_t kMaxBaselineBytes = 1 << 20;

[[noreturn]] void throw_damaged(std::string_view part) {
  throw Error(fmt::format("its {} is damaged; make the file again with `cled probe --save`", part));
}

Odds odds_from(Json pairs) {
  if (!pairs.is_array()) throw_damaged("\"odds\"");
  Odds odds;
  std::set<std::string_view> seen;
  for (const Json pair : pairs.items()) {
    const std::optional<double> logprob = pair["logprob"].number();
    if (!pair["token"].is_string() || !logprob || !std::isfinite(*logprob) ||
        !seen.insert(pair["token"].text()).second)
      throw_damaged("\"odds\"");
    odds.push_back({std::string(pair["token"].text()), *logprob});
  }
  std::ranges::stable_sort(odds, std::greater(), &TokenOdds::logprob);
  return odds;
}

Baseline baseline_from(Json root) {
  if (root["format"].text() != kBaselineFormat)
    throw Error("this is no baseline; make one with `cled probe URL --save FILE`");
  const std::size_t version = root["version"].count().value_or(0);
  if (version == 0) throw_damaged("\"version\"");
  if (version > kBaselineVersion) {
    throw Error(fmt::format("its format is {}, but this build reads up to {}; upgrade cled",
                            version, kBaselineVersion));
  }
  Baseline baseline{std::string(root["model"].text()), root["noise"].number().value_or(-1), {}};
  if (!std::isfinite(baseline.noise) || baseline.noise < 0) throw_damaged("\"noise\"");
  for (const Json entry : root["odds"].items()) {
    if (!entry["prompt"].is_string()) throw_damaged("\"odds\"");
    baseline.print.odds[std::string(entry["prompt"].text())] = odds_from(entry["tokens"]);
  }
  for (const Json entry : root["answers"].items()) {
    if (!entry["prompt"].is_string() || !entry["text"].is_string()) throw_damaged("\"answers\"");
    baseline.print.answers[std::string(entry["prompt"].text())] = entry["text"].text();
  }
  if (baseline.print.answers.empty()) throw_damaged("\"answers\"");
  return baseline;
}

}  // namespace

void write_baseline(const std::string& file, const Baseline& baseline) {
  std::vector<std::string> odds;
  for (const auto& [prompt, tokens] : baseline.print.odds) {
    std::vector<std::string> pairs;
    for (const TokenOdds& one : tokens)
      pairs.push_back(fmt::format(R"({{"token": {}, "logprob": {:.6g}}})", json_string(one.token),
                                  one.logprob));
    odds.push_back(fmt::format("\n  {{\"prompt\": {}, \"tokens\": [{}]}}", json_string(prompt),
                               fmt::join(pairs, ", ")));
  }
  std::vector<std::string> answers;
  for (const auto& [prompt, text] : baseline.print.answers)
    answers.push_back(fmt::format("\n  {{\"prompt\": {}, \"text\": {}}}", json_string(prompt),
                                  json_string(text)));
  write_file(
      file, fmt::format("{{\"format\": \"{}\", \"version\": {}, \"model\": {}, \"noise\": {:.4f},\n"
                        " \"odds\": [{}],\n \"answers\": [{}]}}\n",
                        kBaselineFormat, kBaselineVersion, json_string(baseline.model),
                        baseline.noise, fmt::join(odds, ","), fmt::join(answers, ",")));
}

Baseline read_baseline(const std::string& file) {
  const std::string text = read_file(file, kMaxBaselineBytes);
  return at_place(file, [&text] {
    return baseline_from(records::JsonDocument(without_byte_order_mark(text)).root());
  });
}

}  // namespace cled::proxy
