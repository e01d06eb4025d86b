#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "lab/campaign/campaign.h"
#include "lab/study/design.h"

namespace cled::lab::study {

struct Campaigns {
  Results by_bit;
  Results raised;
  Results by_place;
  Results by_site;
  Results by_damage;
  Results by_rate;
  std::optional<Results> search;  // Random faults, until enough were relevant.
  std::optional<Results> texts;   // The relevant ones on all the inputs.
};

// The campaigns of a study, each in a folder of its own. Every method throws Error.
class Experiments {
 public:
  // Reads the inputs once, so they may come from a pipe.
  Experiments(const Subject& subject, const InputSource& source, const Design& design,
              const std::filesystem::path& folder);

  // With its sizes cut to the inputs that there are.
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] InputSource first_inputs(std::size_t count) const {
    return {.files = {folder_ / "inputs"}, .limit = count};
  }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // Times the healthy model on a batch of the first inputs.
  [[nodiscard]] double seconds_per_generation() const;
  // The work that is left, in healthy generations; a rough figure.
  [[nodiscard]] double work_left() const;

  [[nodiscard]] Campaigns run(const Progress& progress) const;

 private:
  struct Part {
    std::string name;
    Schedule schedule;
  };

  [[nodiscard]] Results run_part(const Part& part, const FaultSource& faults,
                                 const Progress& progress) const;
  [[nodiscard]] Results run_texts(const Results& search, const Progress& progress) const;

  const Subject& subject_;
  Design design_;
  std::filesystem::path folder_;
  File lock_;
  std::size_t inputs_ = 0;
  std::vector<std::pair<Part, FaultSource>> listed_;  // In the order of Campaigns.
  FaultSource sought_;
  Part search_;
  Part texts_;
};

}  // namespace cled::lab::study
