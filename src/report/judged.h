#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/channels.h"
#include "cled/detector.h"
#include "logs/stream.h"
#include "report/summary.h"
#include "report/timeline.h"

namespace cled::report {

struct Verified {
  bool is_checked = false;
  std::optional<Reason> reason;  // Its span is in the answer's content.
};

// Begins to verify the texts of one answer, on any thread. What it returns waits for the result.
using Verify = std::function<std::function<Verified()>(std::span<const records::Record>)>;

// What is kept of a run of rows once their texts have been judged.
struct Judged {
  struct Answer {
    Entry entry;  // Its names are not yet numbered.
    std::string model;
    std::string replica;
    std::unique_ptr<Example> example{};  // Of its worst text, if one is flagged.
    // Waits for its verification, which may flag it. Empty if it could not be checked.
    std::function<std::optional<bool>(Answer&)> verify{};
  };

  std::shared_ptr<const logs::Shape> shape;
  std::vector<Answer> answers;
  std::vector<std::string> failed_at;  // The replica of each failed request.
  ByChannel<Count> channels{};
  Waste waste;
  std::string odd_time;  // The first that could not be read, with its place.

  void add(const logs::Row& row, const Detector& detector, Budget budget, bool with_text,
           bool by_step, const Verify& verify);
};

}  // namespace cled::report
