#include "page/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

namespace cled::page {
namespace {

constexpr double kLineHeight = 18;

}  // namespace

Chart::Chart(const Frame& frame, Axis x, Axis y)
    : frame_(frame), x_(std::move(x)), y_(std::move(y)), lowest_(frame.bottom + kLineHeight + 1) {
  for (const Axis::Tick& tick : y_.ticks) {
    marks_ += html(
        R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
        frame.left, y_of(tick.at), frame.right, frame.left - 8, y_of(tick.at) + 4, tick.label);
  }
  for (const Axis::Tick& tick : x_.ticks) {
    marks_ += html(
        R"(<path class="grid" d="M{0:.1f} {1}v5"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
        x_of(tick.at), frame.bottom, lowest_, tick.label);
  }
}

double Chart::x_of(double value) const {
  return std::lerp(frame_.left, frame_.right, x_.place_of(value));
}

double Chart::y_of(double value) const {
  return std::lerp(frame_.bottom, frame_.top, y_.place_of(value));
}

void Chart::line(std::span<const Point> points, std::string_view style) {
  std::string line;
  std::string band;
  const auto step = [this](std::string& path, bool begins, double x, double y) {
    path += fmt::format("{}{:.1f} {:.1f}", begins ? 'M' : 'L', x_of(x), y_of(y));
  };
  for (std::size_t first = 0, end = 0; first < points.size(); first = ++end) {
    for (; end < points.size() && !std::isnan(points[end].y); ++end) {
      step(line, end == first, points[end].x, points[end].y);
      step(band, end == first, points[end].x, points[end].high);
    }
    for (std::size_t i = end; i-- > first;) step(band, false, points[i].x, points[i].low);
  }
  if (line.empty()) return;
  marks_ += html(R"(<path class="band {0}" d="{1}"/><path class="line {0}" d="{2}"/>)", style, band,
                 line);
}

void Chart::dots(std::span<const Point> points, std::string_view style) {
  for (const Point& point : points) {
    marks_ += html(
        R"(<path class="whisker {0}" d="M{1:.1f} {2:.1f}V{3:.1f}"/><circle class="{0}" cx="{1:.1f}" cy="{4:.1f}" r="3.5"/>)",
        style, x_of(point.x), y_of(point.low), y_of(point.high), y_of(point.y));
  }
}

void Chart::box(Point corner, Point opposite, std::string_view style, std::string_view tip,
                double opacity) {
  const auto [left, right] = std::minmax({x_of(corner.x), x_of(opposite.x)});
  const auto [top, bottom] = std::minmax({y_of(corner.y), y_of(opposite.y)});
  marks_ += html(
      R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill-opacity="{:.2f}"><title>{}</title></rect>)",
      style, left, top, right - left, bottom - top, opacity, tip);
}

void Chart::level(double y, std::string_view style) {
  marks_ +=
      html(R"(<path class="{}" d="M{} {:.1f}H{}"/>)", style, frame_.left, y_of(y), frame_.right);
}

void Chart::titles(std::string_view of_x, std::string_view of_y) {
  lowest_ += kLineHeight;
  marks_ +=
      html(R"(<text x="{}" y="{}" text-anchor="middle">{}</text><text x="4" y="{}">{}</text>)",
           (frame_.left + frame_.right) / 2, lowest_, of_x, frame_.top - 14, of_y);
}

void Chart::key(std::string_view style, std::string_view label) {
  lowest_ += kLineHeight;
  marks_ += html(R"(<circle class="{}" cx="{}" cy="{}" r="4"/><text x="{}" y="{}">{}</text>)",
                 style, frame_.left, lowest_ - 4, frame_.left + 10, lowest_, label);
}

Markup Chart::drawing(std::string_view style, std::string_view description, double width,
                      double height) const {
  return html(
      R"(<svg xmlns="http://www.w3.org/2000/svg" class="{}" viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}">{}</svg>)",
      style, width, std::max(height, lowest_ + 8), description, marks_);
}

}  // namespace cled::page
