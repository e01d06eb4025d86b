#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

#include "lab/campaign/journal.h"

namespace cled::lab {

class Manifest;

// One fault over all its inputs, or the healthy pass.
struct FaultResult {
  std::size_t number = 0;
  std::optional<Flip> flip{};
  std::size_t inputs = 0;
  std::size_t changed = 0;
  std::size_t harmful = 0;
  Quality quality{};
  Quality healthy_quality{};  // On the same inputs.
};

struct Summary {
  std::size_t healthy = 0;
  std::size_t faults = 0;
  std::size_t relevant = 0;
  std::size_t changed = 0;
  std::size_t harmful = 0;
};

// How far the faults are done without a gap, up to the goal.
struct Frontier {
  std::size_t last_fault = 0;
  std::size_t relevant = 0;
  bool complete = false;
};
Frontier frontier_of(const Schedule& schedule, const Journal& journal);

// The finished faults of a campaign, in order: the same whatever the threads, shards and stops.
// Every method throws Error.
class Results {
 public:
  explicit Results(const std::filesystem::path& folder);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] bool complete() const { return frontier_.complete; }

  void for_each_entry(const std::function<void(const Entry&)>& visit) const;
  void for_each_fault(const std::function<void(const FaultResult&)>& visit) const;
  [[nodiscard]] Summary summary() const;
  [[nodiscard]] Quality healthy_quality() const;

  // Writes records.jsonl and faults.csv, and replies.jsonl if the campaign has replies.
  void publish() const;

 private:
  Results(const std::filesystem::path& folder, const Manifest& manifest);

  std::filesystem::path folder_;
  Schedule schedule_;
  bool has_exact_matches_;
  bool has_replies_;
  Journal journal_;
  Frontier frontier_;
};

std::string record_line(const Entry& entry, const Output& output);

// The paper's data set: as many changed outputs as healthy ones, at most `most` of each, drawn
// uniformly. Calls visit() for them in order, and returns how many of each there are.
std::size_t draw_balanced(const Results& results, std::size_t most, std::uint64_t seed,
                          const std::function<void(const Entry&, const Output&)>& visit);

}  // namespace cled::lab
