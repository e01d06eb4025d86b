#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "lab/campaign/journal.h"
#include "lab/campaign/subject.h"

namespace cled::lab {

// Does a campaign's work. It takes as many inputs as fit in memory, runs them healthy, tries a
// range of faults on them, and moves on to the next inputs.
class Rounds {
 public:
  using FaultAt = std::function<Fault(std::size_t number)>;
  using Advanced = std::function<void(std::size_t generations_in_this_round)>;

  Rounds(const Subject& subject, InputSource inputs, const Schedule& schedule, Journal& journal,
         FaultAt fault_at);

  // Adds to the journal all that it lacks of the healthy pass and of the faults from first to last.
  void run(std::size_t first, std::size_t last, const Advanced& advanced);

 private:
  struct Patched {
    std::size_t number;
    Fault fault;
    Patch patch;
  };

  [[nodiscard]] bool lacks(std::size_t fault, std::size_t input) const;
  void run_group(const std::vector<Input>& group, std::vector<Prompt> prompts);
  void hold_baselines(const std::vector<Input>& group, std::vector<Prompt> prompts);
  void record_healthy(const std::vector<Input>& group);
  void try_faults(const std::vector<Input>& group, const std::vector<Patched>& faults);

  const Subject& subject_;
  InputSource inputs_;
  const Schedule& schedule_;
  Journal& journal_;
  FaultAt fault_at_;

  std::vector<std::size_t> faults_;  // Of this round.
  Advanced advanced_;
  std::size_t generations_ = 0;
  // By input. Where all inputs fit, they serve every round.
  std::map<std::size_t, std::shared_ptr<const Baseline>> baselines_;
};

}  // namespace cled::lab
