#include "fleet/verifier.h"

#include <algorithm>

namespace cled::serving {
namespace {

constexpr double kUsualShare = 0.003;
constexpr double kPartForDoubts = 0.2;
// What a draw is charged at once, so that requests side by side do not all spend the same tokens.
constexpr double kDeposit = 200;
constexpr std::size_t kMostScorers = 4;

}  // namespace

double Verifier::share(const PoolSettings& settings) const {
  if (settings.verifies_all) return 0;
  if (settings.verify_share) return *settings.verify_share;
  if (!settings.sends_probes || settings.observes) return 0;
  const Replicas peers = health_.peers();
  const auto is_quick = [](const ReplicaPtr& one) {
    return one->backend.load()->scores_in_one_prefill();
  };
  return !peers.empty() && std::ranges::all_of(peers, is_quick) ? kUsualShare : 0;
}

void Verifier::earn(double share, std::size_t tokens) {
  const std::lock_guard lock(mutex_);
  drawn_.earn(share * (1 - kPartForDoubts), tokens);
  doubted_.earn(share * kPartForDoubts, tokens);
}

bool Verifier::draws(double share, const Question& question, Random& chance) {
  if (share == 0 || question.prompt_is_partial) return false;
  const std::lock_guard lock(mutex_);
  if (closer_looks_ > 0) {
    --closer_looks_;
  } else if (drawn_.covers(0) && chance.unit() < 4 * share) {
    is_repaying_ = false;
  } else {
    return false;
  }
  drawn_.spend(kDeposit);
  return true;
}

bool Verifier::has_room_for_a_doubt() const {
  const std::lock_guard lock(mutex_);
  return doubted_.covers(0);
}

void Verifier::submit(Delivered answer) {
  constexpr std::size_t kMostWaiting = 32;
  constexpr std::size_t kMostBytes = 2 << 20;
  const Subject& subject = answer.subject;
  if (subject.conversation.size() + subject.prompt.size() > kMostBytes) return;
  const std::lock_guard lock(mutex_);
  if (waiting_.size() == kMostWaiting) return;
  if (!answer.was_drawn) doubted_.spend(kDeposit);
  waiting_.push_back(std::move(answer));
}

std::optional<Verifier::Delivered> Verifier::take() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return std::nullopt;
  Delivered first = std::move(waiting_.front());
  waiting_.pop_front();
  return first;
}

// The least busy peers that serve the same model, and last of all the source itself.
Replicas Verifier::scorers_for(const ReplicaPtr& source, Dispatcher& dispatcher) const {
  const auto can_score = [&](const ReplicaPtr& one) {
    return one->backend.load()->scoring != Backend::Scoring::kNever && !one->down &&
           one->upstream.model == source->upstream.model &&
           dispatcher.now() >= one->stalled_until.load();
  };
  std::vector<std::pair<int, ReplicaPtr>> ranked;
  for (const ReplicaPtr& one : health_.peers())
    if (one != source && !one->sick && can_score(one)) ranked.emplace_back(one->busy, one);
  dispatcher.chance.shuffle(ranked);
  std::ranges::stable_sort(ranked, {}, &std::pair<int, ReplicaPtr>::first);
  Replicas scorers;
  for (std::size_t i = 0; i < std::min(ranked.size(), kMostScorers - 1); ++i)
    scorers.push_back(ranked[i].second);
  if (can_score(source)) scorers.push_back(source);
  return scorers;
}

// A damaged replica writes or scores most answers of a small pool, so the quiet quarter counts.
double Verifier::noise_limit() const {
  constexpr std::size_t kFewest = 8;
  const std::lock_guard lock(mutex_);
  if (moves_.size() < kFewest) return verify::kNoiseLimit;
  std::vector<double> moves(moves_.begin(), moves_.end());
  std::ranges::sort(moves);
  return std::clamp(5 * moves[moves.size() / 4], verify::kNoiseLimit, 3 * verify::kNoiseLimit);
}

void Verifier::learn(const Audit& audit) {
  constexpr std::size_t kKept = 128;
  if (!audit.largest_move) return;
  const std::lock_guard lock(mutex_);
  if (moves_.size() == kKept) moves_.pop_front();
  moves_.push_back(*audit.largest_move);
}

Job<Audit> Verifier::verify(Dispatcher& dispatcher, const PoolSettings& settings,
                            const Subject& subject, ReplicaPtr source, Breaks& breaks,
                            Duration patience, std::size_t& tokens) {
  Audit decision;
  decision.why = subject.obstacle.empty() ? "no replica could score it" : subject.obstacle;
  ReplicaPtr accuser;
  const Replicas scorers = subject.obstacle.empty() ? scorers_for(source, dispatcher) : Replicas();
  for (const ReplicaPtr& scorer : scorers) {
    if (breaks.forbid_another()) break;
    const Occupation occupation(scorer);
    Target target = scorer->target(dispatcher, patience, settings.replica_header);
    target.model = scorer->upstream.model.empty() ? subject.model : scorer->upstream.model;
    target.is_barred = [&breaks] { return breaks.forbid_another(); };
    const Time begun = dispatcher.now();
    Job<Audit> job = audit(target, subject, noise_limit());
    Audit found = co_await job;
    tokens += target.tokens;
    health_.update(*scorer,
                   [&](Health::Probing& probing) { probing.scored_tokens += target.tokens; });
    learn(found);
    if (found.scorer_broke) breaks.note(scorer);
    if (dispatcher.now() >= begun + patience) scorer->stalled_until = dispatcher.now() + kStallRest;
    if (found.verdict == Audit::Verdict::kUnchecked) {
      if (!accuser) decision.why = found.why;
      if (found.scored > 0) break;  // No other scorer could test it either.
    } else if (found.accuses() && !accuser && scorer != source) {
      accuser = scorer;
      decision.why = "two replicas dispute it, and no third has settled that";
    } else {
      // A source that clears its own answer is no third party.
      if (found.accuses() || !accuser || scorer != source) decision = std::move(found);
      break;
    }
  }
  health_.update(*source, [&decision](Health::Probing& probing) {
    ++probing.verified[static_cast<std::size_t>(decision.verdict)];
  });
  if (decision.verdict != Audit::Verdict::kUnchecked) {
    health_.note_vote(*source, !decision.accuses(), dispatcher.now());
    if (accuser) health_.note_vote(*accuser, decision.accuses(), dispatcher.now());
  } else if (accuser) {
    health_.note_dispute(*source);
    health_.note_dispute(*accuser);
  }
  co_return decision;
}

Job<> Verifier::verify(Dispatcher& dispatcher, const PoolSettings& settings, Delivered answer) {
  constexpr std::size_t kLooksAtEachPeer = 4;
  std::size_t tokens = 0;
  Job<Audit> job = verify(dispatcher, settings, answer.subject, answer.source, answer.breaks,
                          std::chrono::seconds(60), tokens);
  const Audit decision = co_await job;
  const std::size_t peers = std::min<std::size_t>(health_.peers().size(), 16);
  const std::lock_guard lock(mutex_);
  // One that could not be scored keeps its deposit, since the next may fare no better.
  if (tokens > 0)
    (answer.was_drawn ? drawn_ : doubted_).spend(static_cast<double>(tokens) - kDeposit);
  if (decision.accuses() && !std::exchange(is_repaying_, true))
    closer_looks_ = kLooksAtEachPeer * peers;
}

}  // namespace cled::serving
