#include "proxy/state.h"

#include "proxy/record_file.h"

namespace cled::serving {

State::State(Settings chosen, Detector judge, Spool::Write write_log)
    : settings(std::move(chosen)),
      detector(std::move(judge)),
      budgets(settings, detector),
      log(std::move(write_log),
          [this] {
            metrics.add(Count::kLostLines, {{"file", "log"}});
          }),
      fleet(settings, {detector, settings.sensitivity, budgets.doubt()},
            budgets.share_of(settings.sensitivity), trust, metrics, log),
      // More than the cores, so that a short piece of work need not wait for long ones.
      background(settings.threads + 2) {
  const auto open = [this](std::optional<Spool>& spool, const std::string& file, const char* name) {
    if (file.empty()) return;
    spool.emplace(appender_to(file), [this, name, file] {
      metrics.add(Count::kLostLines, {{"file", name}});
      log.warn("records_lost", {{"file", file}});
    });
  };
  open(pairs, settings.pairs_file, "pairs");
  open(sample, settings.sample_file, "sample");
}

}  // namespace cled::serving
