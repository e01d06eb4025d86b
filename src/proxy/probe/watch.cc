#include "proxy/probe/watch.h"

#include <algorithm>

namespace cled::proxy {
namespace {

using namespace std::chrono_literals;

// Of the tokens of real traffic, beyond what the timer sends.
constexpr double kShareForGlances = 0.005;
constexpr double kShareForSamples = 0.003;
// A flag brings a glance forward, as long as no more than so many are owed.
constexpr double kGlancesOnCredit = 10;

}  // namespace

Watch::Watch(std::shared_ptr<Pool> pool, ProbePlan plan, Checking checking, Trust& trust,
             Metrics& metrics, Log& log)
    : pool_(std::move(pool)),
      plan_(std::move(plan)),
      checking_(std::move(checking)),
      metrics_(metrics),
      log_(log),
      prober_(trust, 15s),
      thread_([this] { run(); }) {}

Watch::~Watch() {  // NOLINT(bugprone-exception-escape)
  stopping_ = true;
  prober_.stop();
  health_.wake();
  thread_.join();
}

void Watch::follow(ProbePlan plan) {
  const std::lock_guard lock(mutex_);
  next_plan_ = std::move(plan);
  health_.wake();
}

void Watch::run() {
  while (!stopping_) {
    try {
      take_news();
      knock();
      if (plan_.is_timed()) keep_to_the_timer();
      for (Patient& patient : patients_) {
        if (patient.replica().down) continue;
        patient.status.sickness != Sickness::kNone ? try_again(patient) : examine(patient);
      }
      count_probes();
    } catch (const std::exception& error) {
      log_.warn("probe_failed", {{"problem", error.what()}});
    }
    // A storm of flags must not keep it spinning.
    std::this_thread::sleep_for(5ms);
    health_.wait(std::min(Clock::now() + 250ms, plan_.is_timed() ? next_tick_ : Time::max()));
  }
}

Dossiers Watch::all() {
  Dossiers dossiers;
  for (Patient& patient : patients_) dossiers.push_back(&patient);
  return dossiers;
}

void Watch::take_news() {
  if (const std::lock_guard lock(mutex_); next_plan_) {
    plan_ = std::move(*next_plan_);
    next_plan_.reset();
    next_tick_ = {};
    is_reloaded_ = true;
    for (Patient& patient : patients_) {
      patient.latest.reset();
      patient.first_print = patient.trial = {};
    }
  }
  for (const ReplicaPtr& gone : health_.forget_silent(Clock::now())) metrics_.forget(gone->name);
  std::list<Patient> known = std::exchange(patients_, {});
  for (Health::Status& status : health_.statuses()) {
    const Replica& replica = *status.replica;
    const auto old = std::ranges::find_if(known, [&replica](const Patient& one) {
      return one.replica().name == replica.name &&
             one.replica().upstream.url == replica.upstream.url &&
             one.replica().role == replica.role;
    });
    if (old == known.end()) {
      // A balancer names its replicas only as traffic comes.
      patients_.emplace_back().joined_late =
          replica.role == Replica::Role::kBehind ? Clock::now() > begun_ + 1min : is_reloaded_;
    } else {
      patients_.splice(patients_.end(), known, old);
    }
    Patient& patient = patients_.back();
    if (patient.status.replica != status.replica) {
      patient.target = {replica.upstream, replica.role == Replica::Role::kBehind
                                              ? plan_.settings.replica_header
                                              : ""};
      patient.is_introduced = false;
    }
    const auto earned =
        static_cast<double>(status.tokens - std::min(status.tokens, patient.tokens_seen));
    patient.tokens_seen = status.tokens;
    patient.credit = std::min(patient.credit + kShareForGlances * earned, 2 * patient.glance_cost);
    sample_credit_ = std::min(0.0, sample_credit_ + kShareForSamples * earned);
    patient.status = std::move(status);
  }
}

// Asking a server of many models for one that nobody uses would load it for nothing.
void Watch::choose_model(Patient& patient) {
  Target& target = patient.target;
  std::string model =
      target.upstream.model.empty() ? plan_.settings.probe_model : target.upstream.model;
  const auto consider = [&](const std::string& name, bool needs_listing) {
    const bool listed = std::ranges::count(target.listed_models, name) > 0;
    if (model.empty() && (listed || (!needs_listing && target.listed_models.size() != 1)))
      model = name;
  };
  if (plan_.baseline) consider(plan_.baseline->model, false);
  for (const std::string& name : plan_.settings.models) consider(name, false);
  if (target.listed_models.size() == 1) consider(target.listed_models.front(), true);
  // Peers must be asked for the same one.
  for (const Patient& other : patients_)
    if (other.target.has_answered && other.replica().is_peer()) consider(other.target.model, false);
  for (const Patient& other : patients_) consider(other.status.model, false);
  if (model != target.model) patient.first_print = {};
  if (model != target.model && target.has_answered && !target.model.empty()) {
    patient.latest.reset();
    patient.approved.reset();
  }
  target.model = std::move(model);
}

void Watch::introduce() {
  Targets strangers;
  for (Patient& patient : patients_) {
    const bool wanted =
        patient.can_be_compared() || (patient.replica().sick && !patient.replica().down);
    if (wanted && !std::exchange(patient.is_introduced, true)) strangers.push_back(&patient.target);
  }
  if (!strangers.empty()) prober_.knock(strangers, std::vector(strangers.size(), true), 5s);
  for (Patient& patient : patients_) choose_model(patient);
}

void Watch::renew(const Dossiers& some) {
  if (some.empty()) return;
  survey_.renew(some, all(), plan_);
  for (Patient& patient : patients_) {
    if (!std::exchange(patient.passed, patient.passes()) && patient.passed) patient.trial = {};
    // It may have restarted unseen, with another model.
    if (!patient.latest && (patient.target.status == 400 || patient.target.status == 404))
      patient.is_introduced = patient.target.has_answered = false;
  }
}

// Without a timer, it only connects, and only to those that are down.
void Watch::knock() {
  const Time now = Clock::now();
  std::vector<Patient*> due;
  Targets targets;
  std::vector<bool> asked;
  for (Patient& patient : patients_) {
    const Replica& replica = patient.replica();
    const bool watched = plan_.is_timed() && replica.role == Replica::Role::kMember;
    const bool wanted = replica.down ? now >= patient.status.knock_at
                                     : watched && now >= replica.last_heard.load() + 2s;
    if (!wanted || now < patient.next_knock) continue;
    patient.next_knock = now + (replica.down ? 500ms : 2s);
    due.push_back(&patient);
    targets.push_back(&patient.target);
    asked.push_back(watched);
  }
  if (due.empty()) return;
  const std::vector<Fetched> replies = prober_.knock(targets, asked, 2s);
  Dossiers returning;
  for (std::size_t i = 0; i < due.size(); ++i) {
    Patient& patient = *due[i];
    const std::optional<CallFailed>& failure = replies[i].failure;
    const bool unreachable = failure && failure->cause == CallFailed::Cause::kUnreachable;
    patient.is_introduced |= replies[i].head.status == 200;
    if (unreachable || replies[i].head.status == 503) {
      health_.note_failure(patient.replica(), true, failure ? failure->what() : "it answered 503",
                           Clock::now());
    } else if (failure && failure->cause != CallFailed::Cause::kBroken) {
      continue;  // A server that is only slow may be busy.
    } else if (patient.replica().down && asked[i]) {
      patient.is_returning = true;
      patient.target.has_answered = false;
      patient.target.dialect = Target::Dialect::kFull;
      returning.push_back(&patient);
    } else {
      health_.note_back(patient.replica(), Clock::now());
    }
  }
  if (returning.empty()) return;
  // A restart is when a wrong setting or a wrong file comes in, so it is probed before it serves.
  introduce();
  std::erase_if(returning, [this](Dossier* one) {
    const bool waits_for_a_model = one->target.model.empty() && !one->target.listed_models.empty();
    if (waits_for_a_model) health_.note_back(one->replica(), Clock::now());
    one->is_returning = !waits_for_a_model;
    return waits_for_a_model;
  });
  renew(returning);
  for (Dossier* dossier : returning) {
    dossier->is_returning = false;
    if (dossier->target.status != 503) health_.note_back(dossier->replica(), Clock::now());
  }
}

void Watch::keep_to_the_timer() {
  const Time now = Clock::now();
  const bool ticks = now >= next_tick_;
  if (ticks) next_tick_ = now + plan_.interval();
  introduce();
  Dossiers unknown;
  std::vector<Patient*> glanced;
  for (Patient& patient : patients_) {
    const Target& target = patient.target;
    if (!patient.can_be_compared() || (target.model.empty() && !target.listed_models.empty()))
      continue;
    if (!patient.latest) {
      if (now < patient.first_print.due && !ticks) continue;
      patient.first_print.wait(1s, 1h);
      unknown.push_back(&patient);
      continue;
    }
    patient.first_print = {};
    const bool flagged = patient.status.flags > patient.flags_seen;
    const bool earned = !patient.replica().sick && now >= patient.next_glance &&
                        patient.credit >= (flagged ? -kGlancesOnCredit : 1) * patient.glance_cost;
    if (!ticks && !earned) continue;
    patient.flags_seen = patient.status.flags;
    patient.next_glance = now + 100ms;
    if (!ticks || patient.credit < 0)
      patient.credit += ticks ? patient.glance_cost : -patient.glance_cost;
    glanced.push_back(&patient);
  }
  count_probes();
  for (Dossier* moved : survey_.glance_at({glanced.begin(), glanced.end()}, plan_))
    unknown.push_back(moved);
  for (Patient* patient : glanced) {
    if (patient->target.tokens > 0)
      patient->glance_cost = static_cast<double>(patient->target.tokens);
    if (patient->target.status == 404)
      patient->is_introduced = patient->target.has_answered = false;
  }
  renew(unknown);
  try_samples();
}

// Traffic pays for them afterwards.
void Watch::try_samples() {
  const auto peers = std::ranges::count_if(patients_, &Dossier::can_be_compared);
  if (peers < 3) return;
  pool_->samples.keep_those_for(
      std::ranges::find_if(patients_, &Dossier::can_be_compared)->target.model);
  bool thorough = false;
  for (Patient& patient : patients_) {
    if (Clock::now() < patient.closer_look.due || !survey_.has_drifted(patient)) continue;
    patient.closer_look.wait(1min, 1h);
    thorough = true;
  }
  if (!thorough && (sample_credit_ < 0 || Clock::now() < next_sample_)) return;
  const Prompts samples = pool_->samples.held();
  if (!thorough && samples.size() < 2) return;
  count_probes();
  survey_.try_samples(samples, thorough, all(), plan_);
  // Some servers do not count tokens.
  const std::size_t least = kOpeningTokens + (samples.empty() ? 0 : samples.front().size() / 4);
  for (const Patient& patient : patients_) {
    if (patient.target.requests > 0)
      sample_credit_ -= static_cast<double>(std::max(least, patient.target.tokens));
  }
  next_sample_ = Clock::now() + 1s;
  pool_->samples.want_another();
}

bool Watch::can_compare(const Patient& patient) {
  return patient.can_be_compared() &&
         (plan_.is_timed() || plan_.baseline ||
          std::ranges::count_if(patients_, &Dossier::can_be_compared) > 1);
}

// A suspect: first by its fingerprint, and then by long answers, where alone some faults show.
void Watch::examine(Patient& patient) {
  if (!patient.status.suspect) patient.examination = {};
  if (!patient.status.suspect || !plan_.sends_probes || patient.replica().sick ||
      Clock::now() < patient.examination.due)
    return;
  patient.examination.wait(15s, 1h);
  introduce();
  Dossiers peers = all();
  std::erase_if(peers, [](const Dossier* one) { return !one->can_be_compared(); });
  if (can_compare(patient)) renew(plan_.is_timed() ? Dossiers{&patient} : peers);
  if (patient.replica().sick) return;

  const auto writes_badly = [&](Target target, Target& counted, int needed) {
    // The fault may lie with one model of several.
    if (target.upstream.model.empty() && target.listed_models.size() != 1 &&
        !patient.status.model.empty())
      target.model = patient.status.model;
    const std::optional<bool> badly =
        prober_.writes_badly(target, checking_, patient.status.fixed_output, needed);
    counted.requests = target.requests;
    counted.tokens = target.tokens;
    if (&counted == &patient.target) health_.note_probe_problem(patient.replica(), target.problem);
    return badly.value_or(false);
  };
  if (!writes_badly(patient.target, patient.target, 3)) return;
  // If a peer does no better, it is the model.
  const auto peer = std::ranges::find_if(peers, [&](const Dossier* one) {
    return one != &patient && !one->status.suspect && !one->replica().sick;
  });
  if (peer != peers.end() && writes_badly((*peer)->target, (*peer)->target, 2)) return;
  health_.condemn(patient.replica(), Sickness::kAnswers,
                  patient.status.why + ", and so went its answers to plain prompts", Clock::now());
}

void Watch::try_again(Patient& patient) {
  const Time now = Clock::now();
  if (now < patient.status.recovers_from || now < patient.trial.due) return;
  const Replica& replica = patient.replica();
  Target& target = patient.target;
  bool fit = plan_.sends_probes;
  if (fit) introduce();
  if (fit && can_compare(patient)) {
    renew({&patient});
    fit = patient.status.sickness == Sickness::kFingerprint
              ? patient.passes()
              : patient.latest && patient.ruling != Ruling::Kind::kAccused;
  }
  if (fit && patient.status.sickness == Sickness::kSamples)
    fit = !survey_.still_differs(patient, all(), plan_);
  fit = fit && prober_.writes_badly(target, checking_, patient.status.fixed_output, 2) ==
                   std::optional(false);
  patient.trial.wait(2s, 1min);
  const bool refused = !plan_.sends_probes || target.status / 100 == 4;
  if (refused) health_.note_probe_problem(replica, target.problem);
  if (refused && replica.role == Replica::Role::kMember) health_.try_by_traffic(replica);
  // cled cannot send a request of its choice to the others, so they get another chance in time.
  const bool has_waited = refused && replica.role != Replica::Role::kMember &&
                          now >= patient.status.recovers_from + 1min;
  if (!fit && !has_waited) return;
  patient.trial = {};
  patient.telling_samples.clear();
  health_.clear(replica, Clock::now());
}

void Watch::count_probes() {
  for (Patient& patient : patients_) {
    Target& target = patient.target;
    if (target.requests == 0) continue;
    const Metrics::Labels labels = {{"upstream", patient.replica().name}};
    metrics_.add(Count::kProbes, labels, static_cast<double>(std::exchange(target.requests, 0)));
    metrics_.add(Count::kProbeTokens, labels, static_cast<double>(std::exchange(target.tokens, 0)));
  }
}

}  // namespace cled::proxy
