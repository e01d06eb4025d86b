#include "fleet/survey.h"

#include <algorithm>

namespace cled::serving {
namespace {

using Kind = Assessment::Kind;

// A weak fault moves only a few of them.
constexpr std::size_t kComparedOpeningTokens = 24;
constexpr std::size_t kTellingPrompts = 2;
constexpr int kMostRounds = 4;
// Both of the limit. The pool's usual noise is a third of it at most.
constexpr double kDrift = 0.4;
constexpr double kMove = 0.6;

template <typename Predicate>
Hosts those_of(Hosts hosts, Predicate holds) {
  std::erase_if(hosts, [&holds](const auto& one) { return !std::invoke(holds, *one); });
  return hosts;
}

}  // namespace

template <typename Result>
Job<std::optional<Result>> Survey::answer_to(Host& host, Job<Result> probe) {
  const std::uint64_t answers_before = host.status.traffic.answers;
  try {
    Result result = co_await probe;
    host.refuses_probes = host.hangs = host.breaks = false;
    health_.note_probe(host.replica(), {});
    co_return result;
  } catch (const ProbeFailed& failure) {
    const Reply& reply = failure.reply;
    const bool is_gone = reply.failure && reply.failure->cause == CallFailure::Cause::kUnreachable;
    // A probe may also wait in the queue of a server that is only busy.
    host.hangs =
        is_gone || ((reply.head.status == 503 ||
                     (reply.failure && reply.failure->cause == CallFailure::Cause::kTimeout)) &&
                    host.status.traffic.answers == answers_before);
    host.refuses_probes = !failure.is_unanswered();
    host.breaks = failure.is_a_break;
    // It may have restarted unseen, with another model.
    host.has_listed &= !host.refuses_probes;
    health_.note_probe(host.replica(), failure.what());
    if (host.hangs)
      health_.note_failure(host.replica(), is_gone, failure.what(), dispatcher_.now());
    health_.update(host.replica(), [&](Health::Probing& probing) {
      probing.awaited = host.hangs && settings_.has_timer();
    });
  }
  if (host.hangs) host.latest.reset();
  co_return std::nullopt;
}

Job<Reply> Survey::list_models(Host& host, Duration patience) {
  Job<Reply> call = host.prober.target.list_models(patience);
  Reply reply = co_await call;
  host.has_listed |= !reply.failure;
  host.replica().backend = host.prober.target.upstream.backend;
  co_return reply;
}

// Asking a server of many models for one that nobody uses would load it for nothing.
void Survey::choose_model(Host& host) {
  Target& target = host.prober.target;
  std::string model = target.upstream.model.empty() ? settings_.probe_model : target.upstream.model;
  const auto consider = [&](const std::string& name) {
    if (model.empty() && (target.models.size() != 1 || name == target.models.front())) model = name;
  };
  if (settings_.baseline) consider(settings_.baseline->model);
  for (const std::string& name : settings_.models) consider(name);
  if (target.models.size() == 1) consider(target.models.front());
  // Peers must be asked for the same one.
  for (const auto& other : hosts_)
    if (other->latest && other->replica().is_peer()) consider(other->prober.target.model);
  for (const auto& other : hosts_) consider(other->status.traffic.model);
  if (model != std::exchange(target.model, model)) host.latest = host.approved = std::nullopt;
}

Job<bool> Survey::introduce(Host& host) {
  if (!host.has_listed) {
    Job<Reply> call = list_models(host, std::chrono::seconds(5));
    co_await call;
  }
  choose_model(host);
  co_return !host.prober.target.model.empty() || host.prober.target.models.empty();
}

Job<Fingerprint> Survey::fingerprint_of(Host& host) {
  Job<Fingerprint> openings = host.prober.take_openings(prompts_for(Method::kLogprobs, baseline()));
  Fingerprint print = co_await openings;
  if (method_ == Method::kText || method_for({&print}, baseline()) == Method::kText) {
    Job<> answers = host.prober.add_answers(print, prompts_for(Method::kText, baseline()));
    co_await answers;
  }
  co_return print;
}

Job<> Survey::take(Host& host) {
  Job<bool> introduction = introduce(host);
  if (co_await introduction) {
    Job<std::optional<Fingerprint>> job = answer_to(host, fingerprint_of(host));
    host.latest = co_await job;
  } else {
    health_.update(host.replica(), [](Health::Probing& probing) { probing.awaited = false; });
  }
  host.assessed.reset();
  host.has_tried = true;
}

Job<> Survey::take(Hosts some) {
  std::vector<Job<>> jobs;
  for (const auto& host : some) jobs.push_back(take(*host));
  for (Job<>& job : jobs) co_await job;
}

std::map<Host*, Assessment> Survey::assess() {
  std::vector<Host*> present;
  std::vector<const Fingerprint*> prints;
  const bool others_answer =
      baseline() != nullptr || std::ranges::any_of(hosts_, [](const auto& one) {
        return one->is_comparable() && !one->replica().sick && one->latest && !one->breaks;
      });
  for (const auto& host : hosts_) {
    if (host->breaks && !host->latest && others_answer) host->latest.emplace().breaks = true;
    if (!host->is_comparable() || !host->latest) continue;
    present.push_back(host.get());
    prints.push_back(&*host->latest);
  }
  if (present.empty()) return {};
  method_ = method_for(prints, baseline());
  std::vector<Probed> probed;
  std::erase_if(present, [&](Host* host) {
    if (method_ == Method::kText && host->latest->answers.empty() && host->latest->damage().empty())
      host->latest.reset();  // So that it is taken again, with them.
    if (!host->latest) return true;
    probed.push_back({&*host->latest, host->approved ? &*host->approved : nullptr,
                      host->restarts_when_approved != host->status.restarts,
                      host->status.has_bad_answers()});
    return false;
  });
  Assessments found = find_outliers(probed, baseline(), settings_.tolerance,
                                    present.size() == health_.peers().size());
  limit_ = found.limit;
  std::map<Host*, Assessment> by_host;
  for (std::size_t i = 0; i < present.size(); ++i) by_host[present[i]] = std::move(found.each[i]);
  return by_host;
}

void Survey::conclude(Host& host, const Assessment& assessment) {
  const bool is_outlier = assessment.kind == Kind::kOutlier;
  host.assessed = assessment.kind;
  health_.update(host.replica(),
                 [&](Health::Probing& probing) { probing.distance = assessment.distance; });
  if (is_outlier) health_.eject(host.replica(), Sign::kProbes, assessment.why, dispatcher_.now());
  health_.suspect(host.replica(), Sign::kProbes, is_outlier ? "" : assessment.why);
  health_.update(host.replica(), [](Health::Probing& probing) { probing.awaited = false; });
  if (assessment.kind != Kind::kApproved || !host.latest) return;
  // The reference stays, so that small steps add up.
  const auto moved = host.approved ? distance(*host.latest, *host.approved, method_) : std::nullopt;
  if (!moved || *moved > limit_) host.approved = host.latest;
  // Two that have been upgraded vouch for each other only until the pool agrees again.
  host.restarts_when_approved = host.status.restarts;
}

Job<> Survey::renew(Host& host) {
  Job<> job = take(host);
  co_await job;
  // The first to answer must not become the reference for being first.
  if (std::ranges::none_of(hosts_, [](const auto& one) { return one->approved.has_value(); }) &&
      std::ranges::any_of(hosts_,
                          [](const auto& one) { return one->is_comparable() && !one->has_tried; }))
    co_return;
  std::map<Host*, Assessment> before;
  for (int rounds = 1;; ++rounds) {
    std::map<Host*, Assessment> found = assess();
    const auto is_unconfirmed = [&before](const auto& entry) {
      const auto earlier = before.find(entry.first);
      return entry.second.kind == Kind::kOutlier && !entry.first->replica().sick &&
             (earlier == before.end() || earlier->second.kind != Kind::kOutlier);
    };
    if (rounds == kMostRounds) std::erase_if(found, is_unconfirmed);
    if (std::ranges::none_of(found, is_unconfirmed)) {
      for (const auto& [one, assessment] : found) conclude(*one, assessment);
      co_return;
    }
    before = std::move(found);
    // The others may have changed too, as when a template names the day. A sick one may be slow.
    job = take(those_of(
        hosts_, [](const Host& one) { return one.is_comparable() && !one.replica().sick; }));
    co_await job;
  }
}

bool Survey::has_moved(const Fingerprint& part, const Fingerprint& whole) const {
  if (const std::optional<double> moved = distance(part, whole, method_))
    return *moved >= kMove * limit_;
  // With nothing to compare, it has lost its log-probabilities or its words.
  if (part.openings.empty()) return true;
  const auto& [prompt, now] = *part.openings.begin();
  const auto before = whole.openings.find(prompt);
  return before == whole.openings.end() || before->second.flag != now.flag ||
         before->second.text != now.text;
}

Job<> Survey::glance(Host& host, std::size_t turn) {
  const Prompts prompts = prompts_for(method_, baseline());
  const Prompts one(1, prompts[turn % prompts.size()]);
  Job<std::optional<Fingerprint>> job =
      answer_to(host, method_ == Method::kText ? host.prober.take_answers(one)
                                               : host.prober.take_openings(one));
  const std::optional<Fingerprint> print = co_await job;
  if (!host.latest ||
      !(print ? has_moved(*print, *host.latest) : host.breaks && !host.latest->breaks))
    co_return;
  Job<> renewal = renew(host);
  co_await renewal;
}

bool Survey::has_drifted(const Host& host) const {
  return host.is_approved() && host.latest && host.approved &&
         distance(*host.latest, *host.approved, method_) > kDrift * limit_;
}

Job<std::map<Host*, double>> Survey::outliers_on(std::string prompt, Hosts some) {
  std::vector<Job<std::optional<Completion>>> jobs;
  for (const auto& host : some) {
    Probe probe{prompt, kComparedOpeningTokens};
    probe.times_as_patient = 4;
    jobs.push_back(answer_to(*host, host->prober.complete(std::move(probe))));
  }
  std::vector<Fingerprint> taken(some.size());
  std::vector<Host*> answered;
  std::vector<const Fingerprint*> prints;
  for (std::size_t i = 0; i < some.size(); ++i) {
    std::optional<Completion> opening = co_await jobs[i];
    if (!opening) continue;
    taken[i].openings[prompt] = std::move(*opening);
    answered.push_back(some[i].get());
    prints.push_back(&taken[i]);
  }
  const Comparison comparison = compare(prints, nullptr, settings_.tolerance);
  std::map<Host*, double> outliers;
  for (std::size_t i = 0; i < answered.size() && comparison.typical; ++i) {
    if (comparison.findings[i].verdict != Comparison::Verdict::kAlike)
      outliers[answered[i]] = comparison.findings[i].distance;
  }
  co_return outliers;
}

Job<> Survey::compare_openings(Prompts samples, bool thorough) {
  const Hosts some = those_of(hosts_, &Host::is_approved);
  if (some.size() < 3 || method_ == Method::kText) co_return;
  // Plain prompts come early, since they are short and real ones may be long and much alike.
  Prompts prompts = essay_prompts();
  const Prompts others = prompts_for(Method::kText, nullptr);
  prompts.insert(prompts.end(), others.begin(), others.begin() + 4);
  if (!samples.empty()) {
    prompts.insert(prompts.begin(), samples.front());
    prompts.insert(prompts.end(), samples.begin() + 1, samples.end());
  }
  const auto restarts = [&some] {
    int count = 0;
    for (const auto& one : some) count += one->status.restarts;
    return count;
  };
  const int restarts_before = restarts();
  std::map<Host*, Prompts> telling;
  for (const std::string& prompt : prompts) {
    Job<std::map<Host*, double>> job = outliers_on(prompt, some);
    const std::map<Host*, double> first = co_await job;
    if (first.empty() && telling.empty() && !thorough) co_return;
    if (first.empty()) continue;
    job = outliers_on(prompt, some);
    const std::map<Host*, double> second = co_await job;
    for (const auto& [host, apart] : second) {
      if (first.contains(host)) telling[host].push_back(prompt);
      if (!first.contains(host) || telling[host].size() < kTellingPrompts) continue;
      // It may differ only because it or its peers have been upgraded meanwhile.
      if (restarts() != restarts_before || !std::ranges::all_of(some, &Host::is_approved))
        co_return;
      host->telling_prompts = telling[host];
      const std::string by = apart > 0 ? " by " + distance_text(apart, method_) : "";
      health_.eject(host->replica(), Sign::kOpenings,
                    "within two answers, it differs from its peers" + by, dispatcher_.now());
      co_return;
    }
  }
}

Job<bool> Survey::openings_still_differ(Host& host) {
  Hosts some = those_of(hosts_, &Host::is_approved);
  if (some.size() < 2) co_return !some.empty();
  some.resize(2);
  some.push_back(those_of(hosts_, [&host](const Host& one) { return &one == &host; }).front());
  const Prompts prompts = host.telling_prompts;
  for (const std::string& prompt : prompts) {
    Job<std::map<Host*, double>> job = outliers_on(prompt, some);
    const std::map<Host*, double> outliers = co_await job;
    if (outliers.contains(&host) || host.hangs) co_return true;
  }
  co_return false;
}

Job<std::optional<bool>> Survey::writes_badly(Host& host, int needed,
                                              const Health::Traffic& traffic) {
  // The fault may lie with one model of several.
  const Target& target = host.prober.target;
  const bool may_choose = target.upstream.model.empty() && target.models.size() != 1;
  return answer_to(host, host.prober.writes_badly(needed, traffic.fixed_output,
                                                  may_choose ? traffic.model : ""));
}

}  // namespace cled::serving
