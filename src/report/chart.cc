#include "report/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "base/utf8.h"
#include "page/chart.h"

namespace cled::report {
namespace {

constexpr page::Frame kFrame = {.left = 150, .top = 22, .right = 915, .bottom = 190};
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

// The answers that no finding names.
std::vector<Count> rest_of(const Stretches& stretches) {
  std::vector<Count> rest = stretches.all;
  for (std::size_t i = 0; i < stretches.named.size(); ++i) {
    rest[i].total -= stretches.named[i].total;
    rest[i].flagged -= stretches.named[i].flagged;
  }
  return rest;
}

class FlaggedChart {
 public:
  explicit FlaggedChart(const Summary& summary)
      : summary_(summary),
        field_(summary.has_times ? std::string_view(summary.step_field) : ""),
        stretches_(summary.stretches),
        rest_(rest_of(stretches_)),
        shares_(share_axis()),
        chart_(kFrame, stretch_axis(), shares_) {}

  [[nodiscard]] Markup whole() && {
    chart_.add(html(R"(<text x="0" y="{}">Flagged</text><text x="0" y="{}">{}</text>)",
                    kFrame.top + 4, kFrame.bottom + 19,
                    !field_.empty() ? label_of(field_)
                    : is_of_times() ? "Time, UTC"
                                    : "Answers"));
    chart_.level(summary_.budget, "budget");
    chart_.line(steps_of(rest_), "rest");
    chart_.line(steps_of(stretches_.named), "named");
    const bool by_replica = summary_.replicas.size() > 1;
    const std::vector<Group>& groups = by_replica ? summary_.replicas : summary_.models;
    std::size_t strips = 0;
    double bottom = kFrame.bottom + 30;
    for (const Group& group : groups) {
      if (groups.size() < 2 || group.over_time.empty()) break;
      chart_.add(strip(group, bottom));
      bottom += kStripHeight;
      ++strips;
    }
    chart_.add(onsets(bottom));

    const bool has_named = !stretches_.named.empty();
    Markup legend;
    if (has_named) legend += html(R"(<span class="key named"></span><bdi>{}</bdi> )", named_text());
    if (std::ranges::any_of(rest_, &Count::total))
      legend += html(R"(<span class="key rest"></span>{} )",
                     has_named ? "The other answers" : "All answers");
    legend += html(R"(<span class="key budget"></span>The budget. Bands are 95% intervals.)");
    if (strips > 0)
      legend += html(" In the strip of each {}, darker is more flagged.",
                     by_replica ? "replica" : "model");
    if (is_in_order()) legend += html(" The log has no times, so its answers stand in order.");
    const std::string description = field_.empty() ? "The flagged share over time"
                                                   : fmt::format("The flagged share by {}", field_);
    return html(R"(<figure><div class="wide">{}</div><figcaption>{}</figcaption></figure>)",
                chart_.drawing("chart", description, 960, bottom + 4), legend);
  }

 private:
  [[nodiscard]] bool is_of_times() const { return summary_.has_times && field_.empty(); }
  [[nodiscard]] bool is_in_order() const { return !summary_.has_times && field_.empty(); }

  [[nodiscard]] std::string named_text() const {
    const Finding& first = summary_.findings.front();
    const std::string& name = first.is_of_replica ? first.replica : first.model;
    return summary_.findings.size() == 1 && !name.empty() ? name : "What the findings name";
  }

  [[nodiscard]] double start_of(std::size_t stretch) const {
    return stretches_.start + static_cast<double>(stretch) * stretches_.width;
  }
  [[nodiscard]] double end() const { return start_of(stretches_.all.size()); }

  [[nodiscard]] page::Axis stretch_axis() const {
    if (is_of_times()) return page::Axis::of_times(start_of(0), end(), stretches_.width);
    // No tick falls between two answers.
    return page::Axis::of_numbers(start_of(0), end(), is_in_order() ? std::min(8.0, end()) : 8);
  }

  [[nodiscard]] page::Axis share_axis() const {
    double most = 2 * summary_.budget;
    // One flag in a nearly empty stretch should not flatten all the others.
    for (const std::vector<Count>* series : {&rest_, &stretches_.named})
      for (const Count& count : *series)
        most = std::max({most, count.interval().first, count.flagged > 2 ? count.share() : 0});
    return page::Axis::of_shares(most);
  }

  // With a gap where there are no answers.
  [[nodiscard]] std::vector<page::Point> steps_of(const std::vector<Count>& counts) const {
    std::vector<page::Point> points;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      const double share = counts[i].total > 0 ? counts[i].share() : NAN;
      const auto [low, high] = counts[i].interval();
      for (const double x : {start_of(i), start_of(i + 1)}) points.push_back({x, share, low, high});
    }
    return points;
  }

  [[nodiscard]] Markup strip(const Group& group, double top) const {
    Markup strip = html(
        R"(<text x="{}" y="{}" text-anchor="end" class="{}">{}<title>{}</title></text>)",
        kFrame.left - 8, top + 12, group.stands_out ? "bad" : "", label_of(group.name), group.name);
    for (std::size_t i = 0; i < group.over_time.size(); ++i) {
      const Count& count = group.over_time[i];
      if (count.total == 0) continue;
      strip += html(
          R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}" fill-opacity="{:.2f}"><title>{}: {} of {}</title></rect>)",
          count.flagged > 0 ? "hot" : "cold", chart_.x_of(start_of(i)), top,
          chart_.x_of(start_of(1)) - kFrame.left - 1, kStripHeight - 2,
          count.flagged > 0 ? 0.1 + 0.9 * shares_.place_of(count.share()) : 1,
          is_of_times() ? page::time_label(start_of(i), end() - start_of(0), stretches_.width)
                        : page::number_label(start_of(i)),
          count.flagged, count.total);
    }
    return strip;
  }

  [[nodiscard]] Markup onsets(double bottom) const {
    Markup marks;
    for (const Finding& finding : summary_.findings) {
      if (finding.from_the_start) continue;
      const double x = chart_.x_of(is_in_order() ? static_cast<double>(finding.began.position)
                                                 : finding.began.time);
      if (marks.source().empty())
        marks +=
            html(R"(<text class="bad" x="{:.1f}" y="12" text-anchor="middle">began</text>)", x);
      marks += html(R"(<path class="onset" d="M{0:.1f} 16V{1}M{0:.1f} {2}V{3}"/>)", x,
                    kFrame.bottom, kFrame.bottom + 26, bottom);
    }
    return marks;
  }

  const Summary& summary_;
  std::string_view field_;
  const Stretches& stretches_;
  const std::vector<Count> rest_;
  page::Axis shares_;
  page::Chart chart_;
};

}  // namespace

Markup chart_of(const Summary& summary) {
  return summary.stretches.all.empty() ? Markup() : FlaggedChart(summary).whole();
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
