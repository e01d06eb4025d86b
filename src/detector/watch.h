#pragma once

#include <string_view>

#include "cled/detector.h"
#include "detector/model.h"
#include "detector/standing.h"
#include "features/scanner.h"

namespace cled::detail {

// Scores one text window by window; check() and streams both come down to this. The text's score
// is the highest of any window.
class Watch final : features::WindowListener {
 public:
  // `model` must outlive it.
  Watch(const Windowed& model, Levels levels, std::string_view prompt)
      : model_(model), levels_(levels), scanner_(prompt) {}

  void feed(std::string_view chunk) { scanner_.feed(chunk, *this); }
  void finish(const Ending& ending);

  Report report;
  Standing standing;

 private:
  void on_window(const features::Window& window) override;
  void judge(const features::Window& window, float margin, bool last);

  const Windowed& model_;
  Levels levels_;
  features::Scanner scanner_;
};

}  // namespace cled::detail
