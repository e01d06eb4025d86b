#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cled/channel.h"

// All that a report says.
namespace cled::report {

// A time is in seconds since 1970 or, if the report goes by a step, is that plain number.
inline constexpr double kNoTime = -HUGE_VAL;

struct Count {
  std::uint64_t total = 0;
  std::uint64_t flagged = 0;

  void add(bool is_flagged) {
    ++total;
    flagged += is_flagged ? 1 : 0;
  }
  [[nodiscard]] double share() const {
    return total == 0 ? 0 : static_cast<double>(flagged) / static_cast<double>(total);
  }
  // Wilson's, at 95%.
  [[nodiscard]] std::pair<double, double> interval() const;
};

struct Group {
  std::string name;  // Empty for the answers that the log names none for.
  Count count{};
  std::uint64_t failed_requests = 0;  // Of a replica, beside its answers.
  bool stands_out = false;
  std::vector<Count> over_time{};  // Only for those that the chart has room for.
};

// One answer's place.
struct Moment {
  double time = kNoTime;
  std::string place;
  std::int64_t position = 0;  // Among all answers, from 0.
};

struct Finding {
  enum class Sign {
    kFlags,       // It has more flags than its peers, or than it had.
    kScores,      // It has more high scores than its peers.
    kOverBudget,  // It is far above the budget, and no change was seen.
  };

  Sign sign = Sign::kFlags;
  std::string replica;  // Empty if it concerns all that serve the model.
  std::string model;    // Empty if it concerns all that the replica serves.
  Moment began;
  bool from_the_start = false;
  std::optional<Moment> ended;
  Count during;
  Count before;
  Count peers;  // In the same stretch. For a model, those are the other models.
  bool is_of_replica = false;
  std::string kind;  // The commonest.
};

// A replica that fails far more of its requests than others. Here "flagged" counts the failed ones.
struct Outage {
  std::string replica;
  Count requests;
  Count peers;  // Those that did better, and are not named themselves.
};

// Users' words. A cut is marked with an ellipsis.
struct Excerpt {
  std::string prompt;
  std::string before;
  std::string bad;
  std::string after;
};

struct Example {
  std::string id;
  std::string place;
  std::size_t turn = 0;
  Channel channel = Channel::kContent;
  std::string model;
  std::string replica;
  double time = kNoTime;
  float score = 0;
  std::string kind;
  std::size_t start = 0;  // Of the bad span, in bytes.
  std::size_t end = 0;
  std::size_t bytes = 0;
  std::optional<Excerpt> excerpt;
};

struct Waste {
  std::uint64_t answers = 0;  // That have a loop.
  double tokens = 0;
  double all_tokens = 0;
  bool is_from_bytes = false;  // In part, since the log lacks counts.
};

// Equal stretches of time or, without times, of answers.
struct Stretches {
  double start = 0;
  double width = 1;
  std::vector<Count> all;
  std::vector<Count> named;  // The answers of whatever the findings name.
};

struct Summary {
  std::string detector;
  double budget = 0;
  std::vector<std::string> files;
  std::vector<std::string> layouts;
  std::uint64_t rows = 0;
  std::uint64_t failed_requests = 0;
  std::uint64_t rows_without_text = 0;
  std::uint64_t errors = 0;
  std::vector<std::string> caveats;

  Count answers;
  Count texts;
  Count verified;  // The answers that were scored again, and those that failed.
  std::uint64_t unverified = 0;
  std::string step_field;  // If it goes by one.
  bool has_times = false;
  double first_time = kNoTime;
  double last_time = kNoTime;
  std::vector<Finding> findings;
  std::vector<Outage> outages;
  // Of answers, the most flagged first.
  std::vector<Group> models;
  std::vector<Group> replicas;
  std::vector<Group> kinds;
  std::vector<Group> channels;  // Of texts.
  Stretches stretches;
  Waste waste;
  std::vector<Example> worst;
};

std::string as_json(const Summary& summary);
// One file, which runs no script and fetches nothing.
std::string as_html(const Summary& summary);

}  // namespace cled::report
