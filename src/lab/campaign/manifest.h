#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "lab/campaign/schedule.h"
#include "lab/campaign/subject.h"
#include "lab/faults/population.h"

namespace cled::lab {

inline constexpr std::size_t kCampaignVersion = 3;

// Where a campaign's faults come from.
struct FaultSource {
  std::string description;  // As JSON. Equal descriptions give equal faults.
  std::function<Fault(std::size_t number)> at;
};

// Uniform over the selection, by the subject's seed. Throws Error.
FaultSource random_faults(const Subject& subject, const Selection& selection);

// What a campaign is: all that decides its results.
class Manifest {
 public:
  Manifest(const Subject& subject, const FaultSource& faults, const Schedule& planned,
           const std::string& inputs_digest);
  // Throws Error for a file that is damaged, foreign or too new.
  explicit Manifest(const std::filesystem::path& file);

  void write(const std::filesystem::path& file) const;

  // The first setting in which `other` is another campaign, as "NAME is OURS, not THEIRS"; empty if
  // there is none. The goal, the version and the model's name do not count.
  [[nodiscard]] std::string difference(const Manifest& other) const;

  [[nodiscard]] nlohmann::ordered_json as_json() const;

  [[nodiscard]] bool has_replies() const;

  Schedule schedule;
  std::size_t version = kCampaignVersion;

 private:
  std::shared_ptr<const nlohmann::ordered_json> rest_;
};

}  // namespace cled::lab
