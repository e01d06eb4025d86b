#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/names.h"
#include "cli/common/arguments.h"
#include "cli/common/console.h"
#include "cli/fleet/commands.h"
#include "cli/fleet/config_file.h"
#include "proxy/probe/baseline.h"
#include "proxy/probe/prober.h"
#include "wire/writer.h"

namespace cled::cli {
namespace {

using proxy::Comparison;
using proxy::Fingerprint;
using proxy::Method;
using proxy::Target;
using Standing = Comparison::Standing;

constexpr std::array<std::string_view, 4> kStandingNames = {"alike", "differs", "undecided",
                                                            "broken"};

struct ProbeArguments {
  std::vector<std::string> urls;
  std::string model;
  std::string backend = "generic";
  std::string save;
  std::string baseline;
  std::string ca_file;
  double tolerance = proxy::PoolSettings().tolerance;
  int timeout = 60;
  bool json = false;
};

// One run of the command.
class Inspection {
 public:
  explicit Inspection(const ProbeArguments& arguments)
      : arguments_(arguments),
        trust_(arguments.ca_file),
        prober_(trust_, std::chrono::seconds(arguments.timeout)) {
    if (!arguments.baseline.empty()) baseline_ = proxy::read_baseline(arguments.baseline);
    for (const std::string& url : arguments.urls)
      targets_.push_back({proxy::Upstream::parse(url, proxy::backend_named(arguments.backend))});
    if (targets_.size() == 1 && !baseline_ && arguments.save.empty())
      throw Error(
          "one replica has nothing to be compared with; give another URL, --baseline FILE or "
          "--save FILE");
  }

  int run() {
    choose_models();
    measure();
    // What is seen only once may have been a passing disturbance.
    if (!all_alike()) measure();
    const bool complete = answered_.size() == targets_.size();
    if (arguments_.json || !answered_.empty()) print(arguments_.json ? as_json() : as_text());
    for (const Target& target : targets_)
      if (!target.problem.empty()) print_error(target.upstream.name() + ": " + target.problem);
    if (comparison_.method == Method::kText)
      print_note(
          "Short greedy answers were compared, for want of log-probabilities. That is weaker: it "
          "misses mild damage.");
    if (!arguments_.save.empty()) save(complete);
    if (!complete) return kExitError;
    return all_alike() ? 0 : 1;
  }

 private:
  [[nodiscard]] const proxy::Baseline* baseline() const {
    return baseline_ ? &*baseline_ : nullptr;
  }

  void choose_models() {
    proxy::Targets all;
    for (Target& target : targets_) all.push_back(&target);
    prober_.knock(all, std::vector(all.size(), true),
                  std::chrono::seconds(std::min(arguments_.timeout, 10)));
    for (Target& target : targets_) {
      const std::vector<std::string>& listed = target.listed_models;
      target.model = target.upstream.model.empty() ? arguments_.model : target.upstream.model;
      if (!target.model.empty()) continue;
      if (baseline_ && (listed.empty() || std::ranges::count(listed, baseline_->model) > 0)) {
        target.model = baseline_->model;
      } else if (listed.size() == 1) {
        target.model = listed.front();
      } else if (!listed.empty()) {
        throw Error(fmt::format("{} serves several models; choose one with --model: {}",
                                target.upstream.name(),
                                printable(fmt::format("{}", fmt::join(listed, ", ")), 400)));
      }
    }
  }

  void measure() {
    proxy::Targets asked;
    for (Target& target : targets_)
      if (target.problem.empty()) asked.push_back(&target);
    auto taken = prober_.take_whole(asked, baseline(), !arguments_.save.empty());
    answered_.clear();
    prints_.clear();
    for (std::size_t i = 0; i < asked.size(); ++i) {
      std::optional<Fingerprint>& one = taken[i];
      if (!one) continue;
      answered_.push_back(asked[i]);
      prints_.push_back(std::move(*one));
    }
    std::vector<const Fingerprint*> prints;
    prints.reserve(prints_.size());
    for (const Fingerprint& one : prints_) prints.push_back(&one);
    comparison_ = proxy::compare(prints, baseline(), arguments_.tolerance);
  }

  [[nodiscard]] bool all_alike() const {
    return std::ranges::all_of(comparison_.findings,
                               [](const auto& one) { return one.standing == Standing::kAlike; });
  }

  void save(bool complete) const {
    if (!complete || !all_alike() || !comparison_.typical)
      return print_note("No baseline was saved: it needs replicas that all answer, and are alike.");
    double noise = 0;
    for (const Comparison::Finding& finding : comparison_.findings)
      if (comparison_.method == Method::kLogprobs) noise = std::max(noise, finding.distance);
    proxy::write_baseline(arguments_.save, {answered_[*comparison_.typical]->model, noise,
                                            prints_[*comparison_.typical]});
    print_note("Saved the baseline in " + arguments_.save);
  }

  [[nodiscard]] std::string as_text() const {
    std::size_t width = 0;
    for (const Target* target : answered_) width = std::max(width, target->upstream.name().size());
    std::string text;
    std::vector<std::string> accused;
    for (std::size_t i = 0; i < answered_.size(); ++i) {
      const auto [standing, distance] = comparison_.findings[i];
      const std::string name = printable(answered_[i]->upstream.name());
      std::string detail = proxy::distance_text(distance, comparison_.method) +
                           (baseline_ ? " from the baseline" : " from the others");
      if (standing == Standing::kBroken) detail = "its log-probabilities are not numbers";
      if (standing == Standing::kAlike && !baseline_ && answered_.size() == 1) {
        text += name + "  answered\n";
        continue;
      }
      text +=
          fmt::format("{:{}}  {:9}  {}\n", name, width, name_in(kStandingNames, standing), detail);
      if (standing == Standing::kDiffers || standing == Standing::kBroken) accused.push_back(name);
    }
    const std::string limit = fmt::format(
        "The limit is {}.\n", proxy::distance_text(comparison_.limit, comparison_.method));
    if (!accused.empty())
      return text + fmt::format("{} {}. {}", fmt::join(accused, ", "),
                                accused.size() == 1 ? "differs" : "differ", limit);
    if (!all_alike())
      return text + "They disagree, and there is no majority. Add a replica, or give --baseline. " +
             limit;
    return answered_.size() > 1 || baseline_ ? text + "All that answered are alike. " + limit
                                             : text;
  }

  [[nodiscard]] std::string as_json() const {
    using proxy::json_string;
    std::vector<std::string> rows;
    for (const Target& target : targets_) {
      const std::size_t index = std::ranges::find(answered_, &target) - answered_.begin();
      std::string result = fmt::format(R"("verdict": "error", "distance": null, "problem": {})",
                                       json_string(target.problem));
      if (index < answered_.size()) {
        const auto [standing, distance] = comparison_.findings[index];
        result =
            fmt::format(R"("verdict": "{}", "distance": {})", name_in(kStandingNames, standing),
                        standing == Standing::kBroken ? "null" : fmt::format("{:.4f}", distance));
      }
      rows.push_back(fmt::format(R"({{"url": {}, "name": {}, "model": {}, "backend": "{}", {}}})",
                                 json_string(target.upstream.url),
                                 json_string(target.upstream.name()), json_string(target.model),
                                 name_in(proxy::kBackendNames, target.upstream.backend), result));
    }
    return fmt::format(
        R"({{"alike": {}, "method": "{}", "against": "{}", "limit": {:.4f}, "replicas": [{}]}})"
        "\n",
        all_alike() && answered_.size() == targets_.size(),
        comparison_.method == Method::kText ? "text" : "logprobs", baseline_ ? "baseline" : "peers",
        comparison_.limit, fmt::join(rows, ", "));
  }

  const ProbeArguments& arguments_;
  proxy::Trust trust_;
  proxy::Prober prober_;
  std::optional<proxy::Baseline> baseline_;
  std::vector<Target> targets_;
  std::vector<const Target*> answered_;
  std::vector<Fingerprint> prints_;  // Of those.
  Comparison comparison_;
};

}  // namespace

Action define_probe(CLI::App& command) {
  command.description("Compare replicas of a model with each other, or with a saved baseline");
  command.footer(
      R"(After a URL may come ,name=NAME ,model=NAME ,backend=NAME and ,key-env=VARIABLE
The exit status is 0 if the replicas are alike, 1 if one differs, and 2 for an error.

Examples:
  cled probe http://gpu-1:8000 http://gpu-2:8000 http://gpu-3:8000
  cled probe http://gpu-1:8000 --save baseline.json
  cled probe http://gpu-4:8000 --baseline baseline.json)");
  auto arguments = std::make_shared<ProbeArguments>();
  command.add_option("urls", arguments->urls, "The model servers")
      ->required()
      ->option_text("URL...");
  command
      .add_option("--model", arguments->model,
                  "Which to ask for (default: the one that each lists)")
      ->option_text("NAME");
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
            arguments->tolerance = parse_tolerance(text, "--tolerance");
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
  return [arguments] { return Inspection(*arguments).run(); };
}

}  // namespace cled::cli
