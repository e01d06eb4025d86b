#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "probes/checks.h"

// One run of `cled probe`: what it asks, and what it has found.
namespace cled::cli {

struct Inspection {
  // One model at one server.
  struct Row {
    [[nodiscard]] std::string name() const;

    serving::Prober prober;
    std::size_t group = 0;  // Those of one model are compared. The first is the main one.
    std::string problem{};
    bool breaks = false;  // That is the problem.
    std::optional<serving::Fingerprint> print{};
    std::optional<serving::Comparison::Finding> finding{};
    bool has_reference = false;                   // Otherwise it has only answered.
    std::vector<serving::CheckResult> results{};  // Of the other checks.
  };

  // About how many tokens all rows will spend.
  [[nodiscard]] std::size_t cost() const;
  // It must outlive the job, and its rows must stay.
  serving::Job<> run(Progress progress);

  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] bool are_alike() const;
  [[nodiscard]] bool has_failed_check() const;

  std::vector<Row> rows;
  serving::ChosenChecks checks;
  serving::CheckLimits limits;
  std::optional<serving::Baseline> baseline;
  bool wants_answers = false;      // For a baseline.
  serving::Comparison comparison;  // Of the main model.
  const Row* typical = nullptr;
};

std::string as_text(const Inspection& inspection);
std::string as_json(const Inspection& inspection);
std::string as_html(const Inspection& inspection);

}  // namespace cled::cli
