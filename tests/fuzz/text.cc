#include <cmath>

#include "cled/features.h"
#include "cled/stream.h"
#include "fuzz/targets.h"

namespace cled::fuzz {

void text(std::string_view bytes) {
  const std::size_t prompt_end = bytes.find('\0') + 1;
  const auto channel = static_cast<Channel>(bytes.size() % 3);
  const CheckOptions options{Budget{0.05}, bytes.substr(0, prompt_end), channel};
  const std::string_view answer = bytes.substr(prompt_end);
  const Ending ending{bytes.size() % 500};

  for (const FeatureValue& feature :
       extract_features(answer, FeatureSet::kAll, options.prompt, ending, channel))
    require(std::isfinite(feature.value), "features are finite");
  for (const char* name : {"default", "paper"}) {
    const Detector detector = Detector::builtin(name);
    const Report whole = detector.check(answer, options, ending);
    require(whole.score >= 0 && whole.score <= 1, "scores lie between 0 and 1");
    require(whole.corrupted() != whole.reasons.empty(), "only flagged texts have reasons");
    for (const Reason& reason : whole.reasons)
      require(reason.start <= reason.end && reason.end <= answer.size(), "spans lie in the text");

    Stream stream(detector, options);
    for (std::size_t at = 0, step = 1 + bytes.size() % 23; at < answer.size(); at += step)
      stream.feed(answer.substr(at, step));
    const Report& streamed = stream.finish(ending);
    require(streamed.score == whole.score && streamed.alarm_at == whole.alarm_at,
            "chunks change no report");
  }
}

}  // namespace cled::fuzz
