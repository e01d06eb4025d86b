#include "probes/baseline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "backends/backend.h"
#include "base/files.h"
#include "base/place.h"
#include "base/utf8.h"

namespace cled::serving {

namespace {

constexpr std::string_view kBaselineFormat = "cled-probe-baseline";
constexpr std::size_t kBaselineVersion = 2;
constexpr std::size_t kMaxBaselineBytes = 4 << 20;

[[noreturn]] void throw_damaged(std::string_view part) {
  throw Error(fmt::format("its {} is damaged; make the file again with `cled probe --save`", part));
}

std::vector<Logprob> likeliest_from(Json pairs) {
  if (!pairs.is_array()) throw_damaged("\"odds\"");
  std::vector<Logprob> likeliest;
  std::set<std::string_view> seen;
  for (const Json pair : pairs.items()) {
    const std::optional<double> logprob = pair["logprob"].number();
    if (!pair["token"].is_string() || !logprob || !std::isfinite(*logprob) ||
        !seen.insert(pair["token"].text()).second)
      throw_damaged("\"odds\"");
    likeliest.push_back({std::string(pair["token"].text()), *logprob});
  }
  std::ranges::stable_sort(likeliest, std::greater(), &Logprob::logprob);
  return likeliest;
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
    std::vector<Step>& steps = baseline.print.openings[std::string(entry["prompt"].text())].steps;
    if (version == 1) {  // It has the likeliest first tokens.
      std::vector<Logprob> first = likeliest_from(entry["tokens"]);
      if (!first.empty()) steps.push_back({first.front().token, first});
    }
    for (const Json step : entry["steps"].items())
      steps.push_back({std::string(step["token"].text()), likeliest_from(step["likeliest"])});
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
  std::vector<std::string> openings;
  for (const auto& [prompt, opening] : baseline.print.openings) {
    std::vector<std::string> steps;
    for (const Step& step : opening.steps) {
      std::vector<std::string> likeliest;
      for (const Logprob& one : step.likeliest)
        likeliest.push_back(json_object(
            {{"token", json_string(one.token)}, {"logprob", fmt::format("{:.6g}", one.logprob)}}));
      steps.push_back(
          json_object({{"token", json_string(step.token)}, {"likeliest", json_array(likeliest)}}));
    }
    openings.push_back(
        '\n' + json_object({{"prompt", json_string(prompt)}, {"steps", json_array(steps)}}));
  }
  std::vector<std::string> answers;
  for (const auto& [prompt, text] : baseline.print.answers)
    answers.push_back('\n' +
                      json_object({{"prompt", json_string(prompt)}, {"text", json_string(text)}}));
  write_file(file, json_object({{"format", json_string(kBaselineFormat)},
                                {"version", json_count(kBaselineVersion)},
                                {"model", json_string(baseline.model)},
                                {"noise", fmt::format("{:.4f}", baseline.noise)},
                                {"odds", json_array(openings)},
                                {"answers", json_array(answers)}}) +
                       '\n');
}

Baseline read_baseline(const std::string& file) {
  const std::string text = read_file(file, kMaxBaselineBytes);
  return at_place(file, [&text] {
    return baseline_from(records::JsonDocument(without_byte_order_mark(text)).root());
  });
}

}  // namespace cled::serving
