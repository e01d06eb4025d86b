#include "report/chart.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/percent.h"
#include "base/utf8.h"
#include "report/words.h"

namespace cled::report {
namespace {

constexpr double kLeft = 150;
constexpr double kRight = 915;
constexpr double kTop = 22;
constexpr double kBottom = 190;
constexpr double kStripHeight = 17;

// The end tells replicas apart, as a rule.
std::string label_of(std::string_view name) {
  constexpr std::size_t kBytes = 22;
  if (const std::size_t scheme = name.find("://"); scheme != std::string_view::npos)
    name.remove_prefix(scheme + 3);
  if (name.size() <= kBytes) return name.empty() ? "(not named)" : std::string(name);
  std::string_view start = name.substr(0, kBytes / 2 + 1);
  while (!start.empty() && is_continuation(start.back())) start.remove_suffix(1);
  start.remove_suffix(start.empty() ? 0 : 1);
  name.remove_prefix(name.size() - kBytes / 2);
  while (!name.empty() && is_continuation(name[0])) name.remove_prefix(1);
  return fmt::format("{}\u2026{}", start, name);
}

class Chart {
 public:
  explicit Chart(const Summary& summary)
      : summary_(summary), stretches_(summary.stretches), rest_(stretches_.all) {
    for (std::size_t i = 0; i < stretches_.named.size(); ++i) {
      rest_[i].total -= stretches_.named[i].total;
      rest_[i].flagged -= stretches_.named[i].flagged;
    }
    double most = 2 * summary.budget;
    // One flag in a nearly empty stretch should not flatten all the others.
    for (const std::vector<Count>* series : {&std::as_const(rest_), &stretches_.named})
      for (const Count& count : *series)
        most = std::max({most, count.interval().first, count.flagged > 2 ? count.share() : 0});
    for (const double step : {0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.25})
      if (step_ == 0 && most <= 4 * step) step_ = step;
    if (step_ == 0) step_ = 0.25;
  }

  [[nodiscard]] Markup whole() const {
    const bool by_replica = summary_.replicas.size() > 1;
    const std::vector<Group>& groups = by_replica ? summary_.replicas : summary_.models;
    Markup strips;
    double bottom = kBottom + 30;
    for (const Group& group : groups) {
      if (groups.size() < 2 || group.over_time.empty()) break;
      strips += strip(group, bottom);
      bottom += kStripHeight;
    }
    const bool has_named = !stretches_.named.empty();
    Markup legend;
    if (has_named) legend += html(R"(<span class="key named"></span><bdi>{}</bdi> )", named_text());
    if (std::ranges::any_of(rest_, &Count::total))
      legend += html(R"(<span class="key rest"></span>{} )",
                     has_named ? "The other answers" : "All answers");
    legend += html(R"(<span class="key budget"></span>The budget. Bands are 95% intervals.)");
    if (!strips.source().empty())
      legend += html(" In the strip of each {}, darker is more flagged.",
                     by_replica ? "replica" : "model");
    if (!summary_.has_times)
      legend += html(" The log has no times, so its answers stand in order.");
    return html(
        R"(<figure><div class="wide"><svg class="chart" viewBox="0 0 960 {:.0f}" role="img" )"
        R"(aria-label="The flagged share over time">{}{}{}{}{}</svg></div><figcaption>{}</figcaption></figure>)",
        bottom + 4, axes(), series(rest_, "rest"), series(stretches_.named, "named"), strips,
        onsets(bottom), legend);
  }

 private:
  [[nodiscard]] std::string named_text() const {
    const Finding& first = summary_.findings.front();
    const std::string& name = first.is_of_replica ? first.replica : first.model;
    return summary_.findings.size() == 1 && !name.empty() ? name : "What the findings name";
  }

  [[nodiscard]] double x_of(double stretch) const {
    return kLeft + (kRight - kLeft) * stretch / static_cast<double>(stretches_.all.size());
  }
  [[nodiscard]] double y_of(double share) const {
    return kBottom - (kBottom - kTop) * std::min(share / (4 * step_), 1.0);
  }
  [[nodiscard]] double start_of(std::size_t stretch) const {
    return stretches_.start + static_cast<double>(stretch) * stretches_.width;
  }

  [[nodiscard]] std::string tick_text(double at) const {
    if (!summary_.has_times) return grouped(std::llround(at));
    const std::tm time = fmt::gmtime(static_cast<std::time_t>(at));
    if (stretches_.width >= 86400) return fmt::format("{:%F}", time);
    if (start_of(stretches_.all.size()) - start_of(0) > 86400)
      return fmt::format("{:%b %d %H:%M}", time);
    return stretches_.width < 60 ? fmt::format("{:%T}", time) : fmt::format("{:%H:%M}", time);
  }

  [[nodiscard]] Markup axes() const {
    Markup axes;
    for (int i = 0; i <= 4; ++i) {
      axes += html(
          R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
          kLeft, y_of(i * step_), kRight, kLeft - 8, y_of(i * step_) + 4, percent(i * step_));
    }
    const double every = round_length(
        stretches_.width * static_cast<double>(stretches_.all.size()) / 8, summary_.has_times);
    for (double at = std::ceil(stretches_.start / every) * every;
         at <= start_of(stretches_.all.size());) {
      axes += html(
          R"(<path class="grid" d="M{0:.1f} {1}v5"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
          x_of((at - stretches_.start) / stretches_.width), kBottom, kBottom + 19, tick_text(at));
      at += every;
    }
    axes += html(R"(<text x="0" y="{}">Flagged</text><text x="0" y="{}">{}</text>)", kTop + 4,
                 kBottom + 19, summary_.has_times ? "Time, UTC" : "Answers");
    return axes += html(R"(<path class="budget" d="M{} {:.1f}H{}"/>)", kLeft, y_of(summary_.budget),
                        kRight);
  }

  // As steps, with a gap where there are no answers.
  [[nodiscard]] Markup series(const std::vector<Count>& counts, const char* name) const {
    std::string line;
    std::string band;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i].total == 0) continue;
      const double from = x_of(static_cast<double>(i));
      const double to = x_of(static_cast<double>(i + 1));
      const auto [low, high] = counts[i].interval();
      line += fmt::format("{}{:.1f} {:.1f}H{:.1f}", i > 0 && counts[i - 1].total > 0 ? 'L' : 'M',
                          from, y_of(counts[i].share()), to);
      band += fmt::format("M{:.1f} {:.1f}H{:.1f}V{:.1f}H{:.1f}Z", from, y_of(low), to, y_of(high),
                          from);
    }
    if (line.empty()) return {};
    return html(R"(<path class="band {0}" d="{1}"/><path class="line {0}" d="{2}"/>)", name, band,
                line);
  }

  [[nodiscard]] Markup strip(const Group& group, double top) const {
    Markup strip =
        html(R"(<text x="{}" y="{}" text-anchor="end" class="{}">{}<title>{}</title></text>)",
             kLeft - 8, top + 12, group.stands_out ? "bad" : "", label_of(group.name), group.name);
    for (std::size_t i = 0; i < group.over_time.size(); ++i) {
      const Count& count = group.over_time[i];
      if (count.total == 0) continue;
      const double depth = std::min(count.share() / (4 * step_), 1.0);
      strip += html(
          R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill-opacity="{:.2f}"><title>{}: {} of {}</title></rect>)",
          count.flagged > 0 ? "hot" : "cold", x_of(static_cast<double>(i)), top,
          x_of(1) - kLeft - 1, kStripHeight - 2, count.flagged > 0 ? 0.1 + 0.9 * depth : 1,
          tick_text(start_of(i)), count.flagged, count.total);
    }
    return strip;
  }

  [[nodiscard]] Markup onsets(double bottom) const {
    Markup marks;
    for (const Finding& finding : summary_.findings) {
      if (finding.from_the_start) continue;
      const double at =
          summary_.has_times ? finding.began.time : static_cast<double>(finding.began.position);
      const double x = std::clamp(x_of((at - stretches_.start) / stretches_.width), kLeft, kRight);
      if (marks.source().empty())
        marks +=
            html(R"(<text class="bad" x="{:.1f}" y="12" text-anchor="middle">began</text>)", x);
      marks += html(R"(<path class="onset" d="M{0:.1f} 16V{1}M{0:.1f} {2}V{3}"/>)", x, kBottom,
                    kBottom + 26, bottom);
    }
    return marks;
  }

  const Summary& summary_;
  const Stretches& stretches_;
  std::vector<Count> rest_;
  double step_ = 0;  // Between the lines of the grid.
};

}  // namespace

double round_length(double least, bool is_time) {
  constexpr double kTimes[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                               600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
  constexpr double kDay = 86400;
  if (is_time) {
    const auto* width = std::ranges::lower_bound(kTimes, least);
    return width != std::end(kTimes) ? *width : kDay * std::ceil(least / kDay);
  }
  const double power = std::pow(10, std::floor(std::log10(std::max(least, 1.0))));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

Markup chart_of(const Summary& summary) {
  return summary.stretches.all.empty() ? Markup() : Chart(summary).whole();
}

Markup gauge_of(const Count& count, double budget, double most) {
  const auto x_of = [most](double share) { return 4 + 152 * std::min(share / most, 1.0); };
  const auto [low, high] = count.interval();
  return html(
      R"(<svg class="gauge" viewBox="0 0 160 18" aria-hidden="true">{}<path class="range" d="M{:.1f} 9H{:.1f}"/>)"
      R"(<circle cx="{:.1f}" cy="9" r="3.5"/></svg>)",
      budget > 0 ? html(R"(<path class="budget" d="M{:.1f} 0v18"/>)", x_of(budget)) : Markup(),
      x_of(low), x_of(high), x_of(count.share()));
}

}  // namespace cled::report
