#include "lab/report/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/percent.h"
#include "lab/report/cells.h"
#include "page/chart.h"

namespace cled::lab::report {
namespace {

using page::Axis;
using page::Chart;
using page::Point;
using Points = std::vector<Point>;

// Narrow, so that the lettering is still legible on a phone.
constexpr double kWidth = 520;
constexpr page::Frame kFrame = {.left = 56, .top = 30, .right = 495, .bottom = 250};

// For a list of names down the side.
page::Frame frame_of_rows(double left, std::size_t rows) {
  return {left, kFrame.top, kFrame.right, kFrame.top + 18 * static_cast<double>(rows)};
}

// Nothing if the estimate is null.
void add_point(Points& points, const Json& x, const Json& estimate) {
  if (estimate.is_null()) return;
  const auto end = [&](const char* name) {
    return estimate[estimate[name].is_null() ? "value" : name].get<double>();
  };
  points.push_back({x.get<double>(), estimate["value"].get<double>(), end("low"), end("high")});
}

void draw_series(Chart& chart, const Points& points, std::string_view style,
                 std::string_view name) {
  chart.line(points, style);
  for (const Point& point : points) chart.dots(std::array{Point{point.x, point.y}}, style);
  chart.key(style, name);
}

Axis score_axis(double healthy, std::initializer_list<const Json*> tables) {
  double most = healthy;
  for (const Json* rows : tables) {
    Points points;
    for (const Json& one : *rows) add_point(points, 0, one["score"]);
    for (const Point& point : points) most = std::max(most, point.high);
  }
  return Axis::of_numbers(0, 1.05 * most, 6);
}

Chart chart_of_bits(const Axis& y, std::string_view title) {
  Axis bits{31.7, -0.7};
  for (const double bit : {31, 29, 27, 25, 23, 20, 15, 10, 5, 0})
    bits.ticks.push_back({bit, page::number_label(bit)});
  Chart chart(kFrame, bits, y);
  chart.box({30.5, y.from}, {22.5, y.to}, "quiet", "The exponent", 0.1);
  chart.titles("Bit (31: sign, 30-23: exponent)", title);
  return chart;
}

Markup bit_means(const Json& weights) {
  Chart chart = chart_of_bits(Axis::of_numbers(0, 1, 5), "Mean value");
  for (const Json& one : weights["bits"]) {
    const auto bit = one["bit"].get<double>();
    chart.box({bit - 0.4, 0}, {bit + 0.4, one["mean"].get<double>()}, "rest", one["mean"].dump());
  }
  return chart.drawing("plot", "The mean of each bit over the weights", kWidth);
}

Markup score_by_bit(const Json& bits, std::string_view metric) {
  const auto healthy = bits["healthy_score"].get<double>();
  Points unchanged;
  Points relevant;
  Points critical;
  Points raised;
  for (const Json& one : bits["flipped"]) {
    if (one["score"].is_null()) unchanged.push_back({one["bit"].get<double>(), healthy});
    add_point(std::ranges::count(bits["critical"], one["bit"]) > 0 ? critical : relevant,
              one["bit"], one["score"]);
  }
  for (const Json& one : bits["raised"])
    add_point(raised, one["bit"].get<double>() - 0.4, one["score"]);
  Chart chart = chart_of_bits(score_axis(healthy, {&bits["flipped"], &bits["raised"]}), metric);
  chart.level(healthy, "budget");
  const auto draw = [&](const Points& points, const char* style, const char* name) {
    chart.dots(points, style);
    chart.key(style, name);
  };
  draw(unchanged, "quiet", "No output changed; the line is the healthy score");
  draw(relevant, "rest", "Relevant faults");
  draw(critical, "named", "Relevant faults in a critical bit");
  draw(raised, "other", "Flips from 0 to 1 only");
  return chart.drawing("plot", "The score by flipped bit", kWidth);
}

Markup heat_map(const Json& places) {
  const auto layer_of = [](const Json& cell) {
    return fmt::format("{} {}", cell["side"].get<std::string>(), cell["layer"].dump());
  };
  const auto place_in = [](const std::vector<std::string>& names, const std::string& name) {
    return static_cast<double>(std::ranges::find(names, name) - names.begin());
  };
  std::vector<std::string> roles;
  for (const Json& one : places["roles"]) roles.push_back(one["role"].get<std::string>());
  std::vector<std::string> layers;
  for (const Json& cell : places["cells"]) {
    if (layers.empty() || layers.back() != layer_of(cell)) layers.push_back(layer_of(cell));
  }
  Chart chart(frame_of_rows(90, layers.size()), Axis::of_names(roles),
              Axis::of_names(layers).reversed());
  chart.titles("Role", "Harmful outputs: the faintest is none, and the fullest all");
  for (const Json& cell : places["cells"]) {
    const double x = place_in(roles, cell["role"].get<std::string>());
    const double y = place_in(layers, layer_of(cell));
    const auto share = cell["harmful"]["value"].get<double>();
    chart.box({x - 0.48, y - 0.45}, {x + 0.48, y + 0.45}, "named", percent(share),
              0.06 + 0.94 * share);
  }
  return chart.drawing("plot", "The share of harmful outputs by weight role and layer", kWidth);
}

Markup score_by_rate(const Json& rates, double healthy, std::string_view metric) {
  std::map<std::string, Points> formats;
  double least = 1;
  for (const Json& one : rates) {
    add_point(formats[one["format"].get<std::string>()], one["rate"], one["score"]);
    least = std::min(least, one["rate"].get<double>());
  }
  const auto label = [](double chance) { return fmt::format("{:.0e}", chance); };
  Chart chart(kFrame, Axis::of_decades(least, rates.back()["rate"].get<double>(), label),
              score_axis(healthy, {&rates}));
  chart.titles("Bit error rate; the line is the healthy score", metric);
  chart.level(healthy, "budget");
  draw_series(chart, formats["f32"], "named", "f32");
  draw_series(chart, formats["f16"], "other", "f16");
  draw_series(chart, formats["int8"], "rest", "int8");
  return chart.drawing("plot", "The score against the bit error rate", kWidth);
}

Markup detection_curve(const Json& detection) {
  Axis rates{0.001, 0.2, {}, true};
  for (const double share : {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2})
    rates.ticks.push_back({share, percent(share)});
  Chart chart(kFrame, rates, Axis::of_shares(1));
  chart.titles("Healthy answers re-computed", "Erroneous texts detected");
  const auto draw = [&](const Json& performance, const char* style, const char* name) {
    Points points;
    for (const Json& one : performance["curve"])
      add_point(points, one["recomputation"], one["recall"]);
    draw_series(chart, points, style, name);
  };
  draw(detection["classifiers"]["forest"]["random"], "rest", "The forest, on random splits");
  draw(detection["classifiers"]["forest"]["unseen"], "named",
       "The forest, on unseen faults and inputs");
  draw(detection["windows"]["unseen"], "good", "The window detector, on unseen faults and inputs");
  draw_series(chart, {{0.01, 0.9}}, "quiet", "The paper");
  return chart.drawing("plot", "Erroneous texts detected against healthy answers re-computed",
                       kWidth);
}

Markup extra_work(const Json& rivals) {
  Chart chart(kFrame, Axis::of_decades(0.001, 1, percent), Axis::of_shares(1));
  chart.titles("Extra time for healthy requests; less than 0.1% is at the edge",
               "Harmful outputs caught");
  const auto draw_curve = [&](const char* scheme, const char* style, const char* name) {
    Points points;
    for (const Json& one : rivals["curves"][scheme])
      add_point(points, one["work"]["time"], one["caught"]);
    draw_series(chart, points, style, name);
  };
  draw_curve("cled", "rest", "cled: the doubtful answers are run again");
  draw_curve("verify_logprobs", "good",
             "The doubtful answers are verified, with log-probabilities");
  const std::map<std::string, const char*> styles = {
      {"nan", "other"}, {"range", "named"}, {"twice", "quiet"}};
  for (const Json& scheme : rivals["schemes"]) {
    const auto style = styles.find(scheme["scheme"].get<std::string>());
    if (style == styles.end()) continue;
    Points points;
    add_point(points, scheme["work"]["time"], scheme["caught"].value("data set", Json()));
    chart.dots(points, style->second);
    chart.key(style->second, scheme_name(scheme["scheme"]));
  }
  return chart.drawing("plot", "Harmful outputs caught against extra time", kWidth);
}

Markup importance(const Json& features) {
  std::vector<std::string> names;
  for (const Json& one : features) names.push_back(one["feature"].get<std::string>());
  const auto loss = [&](std::size_t place) { return features[place]["auroc_loss"].get<double>(); };
  Chart chart(frame_of_rows(180, names.size()),
              Axis::of_numbers(std::min(0.0, loss(names.size() - 1)), std::max(0.01, loss(0)), 5),
              Axis::of_names(names).reversed());
  chart.titles("AUROC lost without it", "");
  for (std::size_t place = 0; place < names.size(); ++place) {
    const auto y = static_cast<double>(place);
    chart.box({0, y - 0.4}, {loss(place), y + 0.4}, "rest");
  }
  return chart.drawing("plot", "The importance of each feature", kWidth);
}

}  // namespace

Figures draw_figures(const Json& findings) {
  const std::string_view metric = metric_name(findings);
  const Json& bits = findings["bits"];
  Figures figures = {{"bit-means", bit_means(findings["weights"])},
                     {"score-by-bit", score_by_bit(bits, metric)},
                     {"harm-by-place", heat_map(findings["places"])},
                     {"score-by-rate", score_by_rate(findings["rates"],
                                                     bits["healthy_score"].get<double>(), metric)}};
  if (findings.contains("detection")) {
    figures["detection"] = detection_curve(findings["detection"]);
    figures["importance"] = importance(findings["detection"]["importance"]);
    figures["extra-work"] = extra_work(findings["rivals"]);
  }
  return figures;
}

}  // namespace cled::lab::report
