#pragma once

#include <span>
#include <string_view>

#include "page/axis.h"
#include "page/markup.h"

namespace cled::page {

// In pixels of the drawing.
struct Frame {
  double left;
  double top;
  double right;
  double bottom;
};

// With its interval.
struct Point {
  double x;
  double y;
  double low = y;
  double high = y;
};

// Marks on two axes, as SVG. A `style` is a class of page.css, and later marks lie on top.
class Chart {
 public:
  Chart(const Frame& frame, Axis x, Axis y);

  [[nodiscard]] double x_of(double value) const;
  [[nodiscard]] double y_of(double value) const;

  // Through the points, over a band of their intervals. It breaks at a point whose y is NaN.
  void line(std::span<const Point> points, std::string_view style);
  // Each with a whisker for its interval.
  void dots(std::span<const Point> points, std::string_view style);
  // From one corner to the other. `tip` shows under the pointer.
  void box(Point corner, Point opposite, std::string_view style, std::string_view tip = "",
           double opacity = 1);
  void level(double y, std::string_view style);

  void titles(std::string_view of_x, std::string_view of_y);
  // The next line of the legend, which stands under the titles.
  void key(std::string_view style, std::string_view label);
  void add(const Markup& marks) { marks_ += marks; }

  // At least so large, and larger if the titles and the legend need it.
  [[nodiscard]] Markup drawing(std::string_view style, std::string_view description, double width,
                               double height = 0) const;

 private:
  Frame frame_;
  Axis x_;
  Axis y_;
  Markup marks_;
  double lowest_;  // Pixel that is in use.
};

}  // namespace cled::page
