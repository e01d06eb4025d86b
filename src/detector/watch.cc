#include "detector/watch.h"

#include <algorithm>
#include <cmath>

#include "detector/window_reasons.h"

namespace cled::detail {
namespace {

// Like a logistic curve of half the margin, but with no library call that could round otherwise
// elsewhere, and it never reaches 1, so the most suspect texts keep their order.
float score_of(float margin) { return 0.5F + 0.5F * margin / std::sqrt(16 + margin * margin); }

}  // namespace

void Watch::judge(const features::Window& window, float margin, bool last) {
  const float score = std::clamp(score_of(margin), 0.0F, 1.0F);
  report.score = std::max(report.score, score);
  const bool flagged = score >= levels_.flagged;
  standing = {window.span.end, score, flagged, flagged && score > levels_.strict};
  if (!flagged) return;
  if (!report.corrupted()) report.alarm_at = window.span.end;
  report.verdict = Verdict::kCorrupted;
  report.strict = report.score > levels_.strict;
  add_reason(window, last, report.reasons);
}

void Watch::on_window(const features::Window& window) {
  judge(window, model_.running.margin(window.signals, window.has_rare_clue(window.recent.start)),
        false);
}

void Watch::finish(const Ending& ending) {
  const features::Window& last = scanner_.finish(ending, *this);
  judge(last, model_.closing.margin(last.signals, last.has_rare_clue(0)), true);
}

}  // namespace cled::detail
