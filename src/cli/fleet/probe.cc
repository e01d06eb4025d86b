#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/files.h"
#include "cli/common/arguments.h"
#include "cli/common/console.h"
#include "cli/fleet/commands.h"
#include "cli/fleet/config_file.h"
#include "cli/fleet/inspection.h"
#include "http/loop.h"
#include "probes/baseline.h"

namespace cled::cli {
namespace {

using serving::Target;

struct ProbeArguments {
  std::vector<std::string> urls;
  std::vector<std::string> models;
  std::string checks = "short";
  std::string backend = "generic";
  std::string save;
  std::string baseline;
  std::string ca_file;
  std::string out;
  serving::CheckLimits limits;
  int timeout = 60;
  bool json = false;
};

std::string main_model_of(const Target& target, const ProbeArguments& arguments,
                          const Inspection& inspection) {
  const std::vector<std::string>& listed = target.models;
  if (!target.upstream.model.empty()) return target.upstream.model;
  if (!arguments.models.empty()) return arguments.models.front();
  if (inspection.baseline && (listed.size() != 1 || listed.front() == inspection.baseline->model))
    return inspection.baseline->model;
  if (listed.size() <= 1) return listed.empty() ? "" : listed.front();
  throw Error(fmt::format("{} serves several models; choose one with --model: {}",
                          target.upstream.name(),
                          printable(fmt::format("{}", fmt::join(listed, ", ")), 400)));
}

// Each server gets the main model, and then those that --model names or else its own adapters.
void add_rows(const ProbeArguments& arguments, serving::Loop& loop, const judge::Checking& checking,
              Inspection& inspection) {
  std::vector<Target> targets;
  for (const std::string& url : arguments.urls) {
    const auto upstream = serving::Upstream::parse(url, serving::backend_named(arguments.backend));
    const auto addresses = upstream.names_many ? serving::addresses_of(upstream.origin.host)
                                               : std::vector<std::string>();
    const std::chrono::seconds patience(arguments.timeout);
    for (const std::string& address : addresses)
      targets.push_back({&loop.dispatcher(), upstream.at(address), patience});
    if (addresses.empty()) targets.push_back({&loop.dispatcher(), upstream, patience});
  }
  if (targets.size() == 1 && !inspection.baseline && arguments.save.empty() &&
      inspection.checks.others.empty())
    throw Error(
        "one replica has nothing to be compared with; give another URL, --baseline FILE, --save "
        "FILE or --checks all");
  std::vector<serving::Job<serving::Reply>> listings;
  listings.reserve(targets.size());
  for (Target& target : targets)
    listings.push_back(target.list_models(std::chrono::seconds(std::min(arguments.timeout, 10))));
  for (auto& listing : listings) loop.run(std::move(listing));

  std::vector<std::string> others(1);
  for (Target& target : targets) {
    target.model = main_model_of(target, arguments, inspection);
    inspection.rows.push_back({serving::Prober(target, checking)});
  }
  for (Target& target : targets) {
    for (const std::string& model :
         arguments.models.empty()
             ? target.adapters
             : std::vector(arguments.models.begin() + 1, arguments.models.end())) {
      const auto group =
          static_cast<std::size_t>(std::ranges::find(others, model) - others.begin());
      if (group == others.size()) others.push_back(model);
      target.model = model;
      inspection.rows.push_back({serving::Prober(target, checking), group});
    }
  }
}

void save_baseline(const Inspection& inspection, const std::string& file) {
  const Inspection::Row* typical = inspection.typical;
  if (!inspection.is_complete() || !inspection.are_alike() || inspection.has_failed_check() ||
      typical == nullptr || !typical->print)
    return print_note(
        "No baseline was saved: it needs replicas that all answer well, and are alike.");
  double noise = 0;
  for (const serving::Comparison::Finding& finding : inspection.comparison.findings)
    if (inspection.comparison.method == serving::Method::kLogprobs)
      noise = std::max(noise, finding.distance);
  serving::write_baseline(file, {typical->prober.target.model, noise, *typical->print});
  print_note("Saved the baseline in " + file);
}

int run_probe(const ProbeArguments& arguments) {
  const Detector detector = Detector::builtin();
  const judge::Checking checking{detector, {}, detector.default_budget()};
  serving::Trust trust(arguments.ca_file);
  serving::Loop loop(trust);
  Inspection inspection;
  inspection.checks = serving::checks_named(arguments.checks);
  inspection.limits = arguments.limits;
  inspection.wants_answers = !arguments.save.empty();
  inspection.checks.compares |= inspection.wants_answers || !arguments.baseline.empty();
  if (!arguments.baseline.empty()) inspection.baseline = serving::read_baseline(arguments.baseline);
  add_rows(arguments, loop, checking, inspection);
  print_note(fmt::format("This takes about {} tokens, prompts included.", inspection.cost()));
  loop.run(inspection.run(progress_display()));

  print(arguments.json ? as_json(inspection) : as_text(inspection));
  for (const Inspection::Row& row : inspection.rows)
    if (!row.problem.empty()) print_error(row.name() + ": " + row.problem);
  if (inspection.comparison.method == serving::Method::kText)
    print_note(
        "Short greedy answers were compared, for want of log-probabilities. That is weaker: it "
        "misses mild damage.");
  if (!arguments.out.empty()) write_file(arguments.out, as_html(inspection));
  if (!arguments.save.empty()) save_baseline(inspection, arguments.save);
  if (inspection.has_failed_check()) return 1;
  if (!inspection.is_complete()) return kExitError;
  return inspection.are_alike() ? 0 : 1;
}

}  // namespace

Action define_probe(CLI::App& command) {
  command.description(
      "Check a deployment: compare replicas with each other, a baseline or themselves");
  command.footer(
      R"(After a URL may come ,name=NAME ,model=NAME ,backend=NAME and ,key-env=VARIABLE
The exit status is 0 if all is well, 1 if a replica differs or fails a check, and 2 for an error.

Examples:
  cled probe http://gpu-1:8000 http://gpu-2:8000 http://gpu-3:8000
  cled probe http://gpu-1:8000 --checks all --out probe.html
  cled probe http://gpu-1:8000 --save baseline.json
  cled probe http://gpu-4:8000 --baseline baseline.json)");
  auto arguments = std::make_shared<ProbeArguments>();
  command.add_option("urls", arguments->urls, "The model servers")
      ->required()
      ->option_text("URL...");
  command
      .add_option("--checks", arguments->checks,
                  "Of short (the default), context, cache, load and tools")
      ->option_text("NAME,...|all");
  command
      .add_option("--model", arguments->models,
                  "Which to ask for; repeat it for adapters (default: all that each lists)")
      ->allow_extra_args(false)
      ->option_text("NAME");
  command
      .add_option(
          "--max-context", arguments->limits.context_tokens,
          "The longest prompt of the check \"context\" (default: the server's limit, up to 131072)")
      ->transform(whole_number(256, 10'000'000))
      ->option_text("TOKENS");
  command.add_option("--out", arguments->out, "Write a page")->option_text("FILE");
  auto* save =
      command.add_option("--save", arguments->save, "Write a baseline, if the replicas are alike")
          ->option_text("FILE");
  command.add_option("--baseline", arguments->baseline, "Compare each with this")
      ->option_text("FILE")
      ->excludes(save);
  command.add_flag("--json", arguments->json, "Print one JSON object");
  command
      .add_option_function<std::string>(
          "--tolerance",
          [arguments](const std::string& text) {
            arguments->limits.tolerance = parse_tolerance(text, "--tolerance");
          },
          "The least difference that counts (default: 0.5)")
      ->option_text("NATS");
  command
      .add_option("--backend", arguments->backend,
                  "How to bypass the cache (default: as the server tells)")
      ->option_text("NAME");
  command.add_option("--ca-file", arguments->ca_file, "Further certificates to trust")
      ->option_text("FILE");
  command
      .add_option("--timeout", arguments->timeout, "Seconds that a request may take (default: 60)")
      ->transform(whole_number(1, 1'000'000))
      ->option_text("N");
  return [arguments] { return run_probe(*arguments); };
}

}  // namespace cled::cli
