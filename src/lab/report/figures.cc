#include "lab/report/figures.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lab/report/gnuplot.h"

namespace cled::lab::report {
namespace {

using study::Json;

// Narrow, so that the lettering is still legible on a phone.
constexpr const char* kStyle = R"(
set terminal svg size 520,{} dynamic noenhanced font 'sans-serif,13' background 'white'
set border 3 lc '#555555'
set tics nomirror out scale 0.5
set grid ytics lt 1 lc '#e4e4e4'
set style fill solid noborder
set boxwidth 0.8
set errorbars 0.5
unset key
blue = '#2166ac'; red = '#c0392b'; green = '#1b7837'; grey = '#444444'
)";

constexpr const char* kBitAxis = R"(
set xrange [31.7:-0.7]
set xtics (31, 29, 27, 25, 23, 20, 15, 10, 5, 0)
set xlabel 'Bit (31: sign, 30-23: exponent)'
set object rectangle from 30.5, graph 0 to 22.5, graph 1 behind fc rgb '#f1f1f1' fs solid noborder
)";

std::string draw(int height, const std::string& script) {
  return run_gnuplot(fmt::format(kStyle, height) + script);
}

// A data block. Its only words are cled's own names of roles and features.
template <typename Line>
std::string block(std::string_view name, const Json& rows, Line line) {
  std::string text = fmt::format("${} << END\n", name);
  for (const Json& row : rows) text += line(row) + '\n';
  return text + "END\n";
}

std::string columns(const Json& estimate) {
  return estimate.is_null() ? "NaN NaN NaN"
                            : fmt::format("{} {} {}", estimate["value"].dump(),
                                          estimate["low"].dump(), estimate["high"].dump());
}

std::string bit_means(const Json& weights) {
  return draw(300,
              block("bits", weights["bits"],
                    [](const Json& row) { return row["bit"].dump() + ' ' + row["mean"].dump(); }) +
                  kBitAxis + R"(
set yrange [0:1]
set ylabel 'Mean value'
plot $bits with boxes lc rgb blue
)");
}

std::string score_by_bit(const Json& bits, const Json& metric) {
  const auto line = [&](const Json& row) {
    const bool critical = std::ranges::count(bits["critical"], row["bit"]) > 0;
    return fmt::format("{} {} {:d}", row["bit"].dump(), columns(row["score"]), critical);
  };
  return draw(320, block("bits", bits["flipped"], line) + block("raised", bits["raised"], line) +
                       kBitAxis +
                       fmt::format("healthy = {}\nset ylabel '{}'\n", bits["healthy_score"].dump(),
                                   metric == "bleu" ? "BLEU" : "ROUGE-1") +
                       R"(
set yrange [0:1e-3<*]
set offsets 0, 0, graph 0.05, 0
set key bottom right samplen 1.5 opaque
plot $bits using 1:(valid(2) ? -1 : healthy) with points pt 6 ps 0.6 lc '#888888' title 'no change', \
     $bits using 1:($5 > 0 ? -1 : $2):3:4 with yerrorbars pt 7 ps 0.6 lc rgb blue title 'relevant', \
     $bits using 1:($5 > 0 ? $2 : -1):3:4 with yerrorbars pt 7 ps 0.6 lc rgb red title 'critical', \
     $raised using 1:(valid(2) ? $2 : -1) with points pt 8 ps 0.8 lc rgb grey title '0 to 1 only', \
     healthy with lines dt 2 lc rgb grey title 'healthy'
)");
}

std::string heat_map(const Json& places) {
  const auto number_of = [](std::vector<std::string>& names, const std::string& name) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    return std::ranges::find(names, name) - names.begin();
  };
  std::vector<std::string> roles;
  for (const Json& row : places["roles"]) roles.push_back(row["role"]);
  std::vector<std::string> layers;
  const std::string cells = block("cells", places["cells"], [&](const Json& row) {
    const std::string role = row["role"];
    const std::string layer =
        fmt::format("{} {}", row["side"].get<std::string>(), row["layer"].dump());
    return fmt::format(R"({} {} {} "{}" "{}")", number_of(roles, role), number_of(layers, layer),
                       row["harmful"]["value"].dump(), role, layer);
  });
  return draw(90 + 18 * static_cast<int>(std::max<std::size_t>(layers.size(), 6)),
              cells +
                  fmt::format("set xrange [-0.5:{} - 0.5]\nset yrange [{} - 0.5:-0.5]\n",
                              roles.size(), layers.size()) +
                  R"(
unset grid
set palette defined (0 '#eef2f6', 0.5 '#f0a070', 1 '#a50f15')
set cbrange [0:100]
set cbtics 25
set format cb '%g%%'
set cblabel 'Harmful outputs'
plot $cells using 1:2:(0.48):(0.45):(100 * $3):xticlabels(4):yticlabels(5) with boxxyerror lc palette
)");
}

std::string detection_curve(const Json& detection) {
  const Json& forest = detection["classifiers"]["forest"];
  const auto line = [](const Json& row) {
    return row["recomputation"].dump() + ' ' + columns(row["recall"]);
  };
  return draw(340, block("random", forest["random"]["curve"], line) +
                       block("unseen", forest["unseen"]["curve"], line) +
                       block("windows", detection["windows"]["unseen"]["curve"], line) + R"(
set logscale x
set xrange [0.09:22]
set xtics (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
set yrange [0:100]
set format '%g%%'
set xlabel 'Healthy answers re-computed'
set ylabel 'Erroneous texts detected'
set key bottom right
set style fill transparent solid 0.15 noborder
plot $random using (100 * $1):(100 * $3):(100 * $4) with filledcurves lc rgb blue notitle, \
     $unseen using (100 * $1):(100 * $3):(100 * $4) with filledcurves lc rgb red notitle, \
     $random using (100 * $1):(100 * $2) with linespoints pt 7 ps 0.6 lw 2 lc rgb blue title 'forest, random split', \
     $unseen using (100 * $1):(100 * $2) with linespoints pt 5 ps 0.6 lw 2 lc rgb red title 'forest, unseen', \
     $windows using (100 * $1):(100 * $2) with linespoints pt 9 ps 0.7 lw 2 lc rgb green title 'windows, unseen', \
     '+' using (1):(90) every ::0::0 with points pt 2 lw 2 lc rgb grey title 'the paper'
)");
}

std::string importance(const Json& features) {
  return draw(380, block("features", features,
                         [](const Json& row) {
                           return row["feature"].dump() + ' ' + row["auroc_loss"].dump();
                         }) +
                       fmt::format("set yrange [{} - 0.4:-0.6]\n", features.size()) + R"(
set grid xtics noytics
set xrange [*<0:0.01<*]
set xtics rotate by -45
set rmargin 5
set xlabel 'AUROC lost without it'
plot $features using ($2 / 2):0:(abs($2) / 2):(0.4):yticlabels(1) with boxxyerror lc rgb blue
)");
}

}  // namespace

Figures draw_figures(const Json& findings) {
  Figures figures = {{"bit-means", bit_means(findings["weights"])},
                     {"score-by-bit", score_by_bit(findings["bits"], findings["design"]["metric"])},
                     {"harm-by-place", heat_map(findings["places"])}};
  if (findings.contains("detection")) {
    figures["detection"] = detection_curve(findings["detection"]);
    figures["importance"] = importance(findings["detection"]["importance"]);
  }
  return figures;
}

}  // namespace cled::lab::report
