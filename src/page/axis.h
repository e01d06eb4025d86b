#pragma once

#include <string>
#include <vector>

namespace cled::page {

// The first of 1, 2 or 5 times a power of ten from `least` up, which is above 0.
double round_step(double least);
// The first round length of time from `least` seconds up.
double round_duration(double least);

struct Axis {
  struct Tick {
    double at;
    std::string label;
  };

  // With ticks at up to about `count` round values.
  static Axis of_numbers(double from, double to, double count = 8);
  // Of seconds since 1970, in UTC. The labels go no finer than `resolution`.
  static Axis of_times(double from, double to, double resolution);
  // From 0 to the first round share that holds `most`.
  static Axis of_shares(double most);
  // Logarithmic, over the powers of ten that hold these positive numbers.
  static Axis of_decades(double least, double most, std::string (*label)(double));
  // The names stand at 0, 1, 2 and so on.
  static Axis of_names(const std::vector<std::string>& names);

  [[nodiscard]] Axis reversed() const { return {to, from, ticks, logarithmic}; }
  // From 0 at `from` to 1 at `to`. A value beyond them is at the edge.
  [[nodiscard]] double place_of(double value) const;

  double from = 0;
  double to = 1;
  std::vector<Tick> ticks{};
  bool logarithmic = false;
};

// As Axis::of_numbers() and Axis::of_times() label a value.
std::string number_label(double value);
std::string time_label(double seconds, double span, double resolution);

}  // namespace cled::page
