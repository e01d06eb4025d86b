#include "cli/fleet/inspection.h"

#include <algorithm>

namespace cled::cli {
namespace {

using serving::CheckResult;
using serving::Job;
using serving::Method;
using Row = Inspection::Row;
using Rows = std::vector<Row*>;

Job<> take(Row& row, Method method, const serving::Baseline* baseline) {
  row.breaks = false;
  try {
    if (method == Method::kLogprobs) {
      Job<serving::Fingerprint> openings = row.prober.take_openings(prompts_for(method, baseline));
      row.print = co_await openings;
    } else if (row.print && !row.print->breaks) {
      Job<> answers = row.prober.add_answers(*row.print, prompts_for(method, baseline));
      co_await answers;
    }
  } catch (const serving::ProbeFailed& failure) {
    row.problem = failure.what();
    row.breaks = failure.is_a_break;
    row.print.reset();
  }
}

// Leaves the rows that have answered.
Job<std::vector<const serving::Fingerprint*>> take_all(Rows& rows, Method method,
                                                       const serving::Baseline* baseline) {
  std::vector<Job<>> jobs;
  for (Row* row : rows) jobs.push_back(take(*row, method, baseline));
  for (Job<>& job : jobs) co_await job;
  const bool others_answer = baseline != nullptr || std::ranges::any_of(rows, [](const Row* row) {
                               return row->print && !row->print->breaks;
                             });
  for (Row* row : rows) {
    if (!row->breaks || !others_answer) continue;
    row->problem.clear();
    row->print.emplace().breaks = true;
  }
  std::vector<const serving::Fingerprint*> prints;
  std::erase_if(rows, [&prints](const Row* row) {
    if (row->print) prints.push_back(&*row->print);
    return !row->print;
  });
  co_return prints;
}

Job<> compare_group(Inspection& inspection, std::size_t group) {
  const serving::Baseline* baseline =
      group == 0 && inspection.baseline ? &*inspection.baseline : nullptr;
  Rows rows;
  for (Row& row : inspection.rows)
    if (row.group == group && row.problem.empty()) rows.push_back(&row);
  const auto is_alike = [](const auto& one) {
    return one.verdict == serving::Comparison::Verdict::kAlike;
  };
  serving::Comparison comparison;
  // What is seen only once may have been a passing disturbance.
  for (int round = 0;
       round == 0 || (round == 1 && !std::ranges::all_of(comparison.findings, is_alike)); ++round) {
    auto job = take_all(rows, Method::kLogprobs, baseline);
    std::vector<const serving::Fingerprint*> prints = co_await job;
    if (method_for(prints, baseline) == Method::kText || (inspection.wants_answers && group == 0)) {
      job = take_all(rows, Method::kText, baseline);
      prints = co_await job;
    }
    comparison = compare(prints, baseline, inspection.limits.tolerance);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i]->finding = comparison.findings[i];
    rows[i]->has_reference = baseline != nullptr || rows.size() > 1;
  }
  if (group > 0) co_return;
  inspection.comparison = comparison;
  if (comparison.typical) inspection.typical = rows[*comparison.typical];
}

// One after another, so that none disturbs the next.
Job<> run_checks(const Inspection& inspection, Row& row, const std::function<void()>& on_done) {
  for (const serving::Check* check : inspection.checks.others) {
    if (row.problem.empty()) {
      Job<CheckResult> job = check->run(row.prober, inspection.limits);
      CheckResult result = co_await job;
      row.results.push_back(std::move(result));
    }
    on_done();
  }
}

}  // namespace

std::string Row::name() const {
  return prober.target.upstream.name() + (group > 0 ? ' ' + prober.target.model : "");
}

std::size_t Inspection::cost() const {
  constexpr std::size_t kTokensOfShort = 4 * (40 + serving::kOpeningTokens);
  std::size_t tokens = 0;
  for (const Row& row : rows) {
    tokens += checks.compares ? kTokensOfShort : 0;
    for (const serving::Check* check : checks.others)
      tokens += check->cost(row.prober.target, limits);
  }
  return tokens;
}

Job<> Inspection::run(Progress progress) {
  const std::size_t total = rows.size() * (checks.others.size() + (checks.compares ? 1 : 0));
  std::size_t done = 0;
  const std::function<void()> on_done = [&] { progress("Probing", ++done, total); };
  progress("Probing", 0, total);
  const std::size_t last = std::ranges::max_element(rows, {}, &Row::group)->group;
  for (std::size_t group = 0; group <= last; ++group) {
    if (checks.compares) {
      Job<> job = compare_group(*this, group);
      co_await job;
    }
    std::vector<Job<>> jobs;
    for (Row& row : rows) {
      if (row.group == group && checks.compares) on_done();
      if (row.group == group) jobs.push_back(run_checks(*this, row, on_done));
    }
    for (Job<>& job : jobs) co_await job;
  }
}

bool Inspection::is_complete() const {
  const auto count = [](const Row& row, CheckResult::Verdict verdict) {
    return static_cast<std::size_t>(
        std::ranges::count(row.results, verdict, &CheckResult::verdict));
  };
  // If every check was skipped, nothing has been seen.
  return std::ranges::all_of(rows, [&](const Row& row) {
    return row.problem.empty() && count(row, CheckResult::Verdict::kError) == 0 &&
           (row.finding || count(row, CheckResult::Verdict::kSkipped) < row.results.size());
  });
}

bool Inspection::are_alike() const {
  return std::ranges::all_of(rows, [](const Row& row) {
    return !row.finding || row.finding->verdict == serving::Comparison::Verdict::kAlike;
  });
}

bool Inspection::has_failed_check() const {
  return std::ranges::any_of(rows, [](const Row& row) {
    return std::ranges::count(row.results, CheckResult::Verdict::kFailed, &CheckResult::verdict) >
           0;
  });
}

}  // namespace cled::cli
