#include "proxy/server/state.h"

#include <algorithm>

#include "proxy/telemetry/record_file.h"

namespace cled::proxy {
namespace {

Settings with_client_keys(Settings settings) {
  for (Upstream& upstream : settings.upstreams)
    upstream.gets_client_key |= upstream.url == settings.upstreams.front().url;
  return settings;
}

std::vector<std::string> names_of(const std::vector<Upstream>& upstreams) {
  std::vector<std::string> names;
  for (const Upstream& upstream : upstreams) {
    if (std::ranges::count(names, upstream.name()) > 0)
      throw Error(upstream.url + " is given twice; with no fallback, a re-run goes to it anyway");
    names.push_back(upstream.name());
  }
  return names;
}

}  // namespace

State::State(Settings chosen, Detector judge, Spool::Write write_log)
    : settings(with_client_keys(std::move(chosen))),
      detector(std::move(judge)),
      names(names_of(settings.upstreams)),
      budgets(settings, detector),
      metrics(names),
      log(std::move(write_log),
          [this] {
            metrics.add(Count::kLostLines, {{"file", "log"}});
          }),
      rerun_cap(settings.max_rerun_share),
      health(names.size(), [this](std::size_t upstream, bool sick) {
        metrics.set_sick(names[upstream], sick);
        if (sick) return log.warn("upstream_sick", {{"upstream", names[upstream]}});
        log.info("upstream_recovered", {{"upstream", names[upstream]}});
      }) {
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

}  // namespace cled::proxy
