#include "health/monitor.h"

#include <deque>
#include <unordered_map>
#include <vector>

#include "health/fading_counts.h"
#include "health/onset.h"

// Page's cumulative sum of log likelihood ratios, for each event and each of a few rises in its
// odds. While an event is no likelier than the reference says, each ratio has a mean of at most 1,
// so a sum reaches log(N) less often than once in N answers (Lorden, 1971). The reference errs
// upwards, and what is done about prompts and clients only ever takes evidence away.
namespace cled::health {
namespace {

constexpr std::array<double, 3> kRises = {3, 10, 100};
constexpr std::size_t kSums = kEvents * kRises.size();
// The short ones follow a change in everybody's traffic before it is held against anyone.
constexpr std::array<double, 3> kSpans = {8192, 256, 16};
constexpr std::size_t kRemembered = 4096;  // Answers of each replica, to find the onset in.
constexpr std::size_t kLately = 256;       // Answers that are not yet a replica's past.
constexpr std::size_t kPromptSlots = 1024;
constexpr std::size_t kMostClients = 4096;
constexpr double kShareOfOneClient = 0.6;  // Of the evidence that is needed.

struct Answer {
  std::int64_t mark;
  std::uint64_t number;
  std::uint32_t client;
  std::uint8_t events;
};

struct SeenPrompt {
  std::uint64_t prompt = 0;
  std::uint64_t number = 0;
  Events events;
};

struct Sum {
  double evidence = 0;
  // Since it was last 0.
  std::unordered_map<std::uint64_t, double> by_client;
  FadingCounts own_at_start;
  FadingCounts peers_at_start;
};

double log_likelihood(double hits, double answers) {
  const auto term = [answers](double count) {
    return count > 0 ? count * std::log(count / answers) : 0;
  };
  return term(hits) + term(answers - hits);
}

// Whether it did clearly worse than its peers in the same stretch of time, unless they were idle.
bool stands_out(const FadingCounts& own, const FadingCounts& peers, std::size_t event,
                double needed) {
  if (own.answers >= 32 && peers.answers < own.answers / 8) return true;
  return own.hits[event] * peers.answers > peers.hits[event] * own.answers &&
         log_likelihood(own.hits[event], own.answers) +
                 log_likelihood(peers.hits[event], peers.answers) -
                 log_likelihood(own.hits[event] + peers.hits[event], own.answers + peers.answers) >=
             needed;
}

struct Replica {
  std::uint64_t answers = 0;
  std::deque<Answer> history;
  std::vector<SeenPrompt> prompts;
  std::array<FadingCounts, kSpans.size()> in_pool;
  FadingCounts past;
  FadingCounts total;
  std::array<Sum, kSums> sums;
  bool suspect = false;
  std::optional<Finding> finding;

  // Whether this prompt has lately brought the same events.
  bool repeats(std::uint64_t prompt, Events events) {
    if (prompt == 0 || events.none()) return false;
    prompts.resize(kPromptSlots);
    SeenPrompt& seen = prompts[prompt % kPromptSlots];
    if (seen.prompt != prompt || answers - seen.number > kPromptSlots) seen = {prompt, answers, {}};
    const bool known = (events & ~seen.events).none();
    seen.events |= events;
    return known;
  }

  [[nodiscard]] bool serves_only(std::uint64_t client) const {
    const auto count = static_cast<std::ptrdiff_t>(std::min(history.size(), kLately));
    const auto own = std::ranges::count(history.end() - count, history.end(),
                                        static_cast<std::uint32_t>(client), &Answer::client);
    return own * 10 >= count * 9;
  }

  void remember(const Observation& observation, Events events) {
    history.push_back({observation.mark, answers - 1,
                       static_cast<std::uint32_t>(observation.client),
                       static_cast<std::uint8_t>(events.to_ulong())});
    if (history.size() > kRemembered) history.pop_front();
    if (history.size() <= kLately) return;
    past.fade_to(past.step + 1, kSpans[0]);
    past.add(history[history.size() - 1 - kLately].events);
  }
};

struct Client {
  FadingCounts everywhere;
  std::unordered_map<std::size_t, FadingCounts> by_replica;
};

// What an answer is compared with.
struct Reference {
  std::array<FadingCounts, kSpans.size()> peers;
  FadingCounts client_elsewhere;
  FadingCounts past;

  [[nodiscard]] bool has_peers() const {
    return peers[0].answers >= std::min(past.answers / 8, double{kLately}) && peers[0].answers >= 1;
  }
  [[nodiscard]] const FadingCounts& usual() const { return has_peers() ? peers[0] : past; }

  [[nodiscard]] double chance_of(std::size_t event, double budget) const {
    double chance = usual().at_most(event);
    if (event == 0) {
      // With little to go by, the budget still tells what is far too many.
      chance = std::min(chance, std::max({2 * usual().share(0), 4 * budget, 0.1}));
    } else if (past.answers >= kLately) {
      chance = std::max(chance, past.share(event));  // Its traffic may always have been different.
    }
    for (const FadingCounts& counts : {peers[1], peers[2], client_elsewhere})
      chance = std::max(chance, counts.at_least(event));
    // Scores follow the subject of the traffic more than flags do.
    const double slack = event == 0 ? 1.25 : 2;
    chance = std::min(chance, 1.0);
    return chance * slack / (1 + chance * (slack - 1));
  }
};

Events events_of(const Observation& observation) {
  Events events;
  events[0] = observation.flagged;
  for (std::size_t event = 1; event < kEvents; ++event)
    events[event] = observation.score >= kLeastScores[event];
  return events;
}

Finding finding_of(const Replica& replica, std::size_t event, const Reference& reference) {
  std::vector<bool> series;
  for (const Answer& answer : replica.history) series.push_back(Events(answer.events)[event]);
  const FadingCounts& usual = reference.usual();
  const double expected = (usual.hits[event] + 0.5) / (usual.answers + 20);
  const std::size_t onset = onset_in(series, expected);
  const Answer& first = replica.history[onset];
  return {event == 0 ? Finding::Sign::kFlags : Finding::Sign::kScores,
          kLeastScores[event],
          first.mark,
          first.number,
          replica.history.back().mark,
          series.size() - onset,
          static_cast<std::uint64_t>(
              std::count(series.begin() + static_cast<std::ptrdiff_t>(onset), series.end(), true)),
          expected,
          reference.has_peers()};
}

}  // namespace

struct Monitor::State {
  Options options;
  double limit;
  std::deque<Replica> replicas{};
  std::array<FadingCounts, kSpans.size()> pool{};
  FadingCounts total{};
  std::unordered_map<std::uint64_t, Client> clients{};
  std::size_t client_tallies = 0;

  // Also makes the answer a part of the others' reference, unless its replica is suspect.
  Reference exchange(const Observation& observation, Events events) {
    Replica& replica = replicas[observation.replica];
    Reference reference{{}, {}, replica.past};
    const auto others = [&](FadingCounts& all, FadingCounts& own, double span) {
      all.fade_to(all.step + (replica.suspect ? 0 : 1), span);
      own.fade_to(all.step, span);
      const FadingCounts rest = all.without(own);
      if (!replica.suspect)
        for (FadingCounts* counts : {&all, &own}) counts->add(events);
      return rest;
    };
    for (std::size_t i = 0; i < kSpans.size(); ++i)
      reference.peers[i] = others(pool[i], replica.in_pool[i], kSpans[i]);
    if (observation.client == 0) return reference;
    if (client_tallies > 4 * kMostClients) {
      clients.clear();
      client_tallies = 0;
    }
    Client& client = clients[observation.client];
    const auto [own, is_new] = client.by_replica.try_emplace(observation.replica);
    client_tallies += is_new ? 1 : 0;
    reference.client_elsewhere = others(client.everywhere, own->second, kSpans[1]);
    return reference;
  }

  void add(Sum& sum, double step, const Replica& replica, std::uint64_t client) const {
    if (step > 0 && client != 0) {
      if (sum.by_client.size() > kMostClients) sum.by_client.clear();
      double& given = sum.by_client[client];
      const double room = std::max(0.0, kShareOfOneClient * limit - given);
      if (step > room && !replica.serves_only(client)) step = room;
      given += step;
    } else if (const auto given = sum.by_client.find(client); given != sum.by_client.end()) {
      given->second += step;
    }
    // The ceiling lets a suspicion end soon after its cause.
    sum.evidence = std::clamp(sum.evidence + step, 0.0, 1.5 * limit);
  }
};

Monitor::Monitor(Options options)
    : state_(new State{options, std::log(options.answers_per_false_alarm * kSums)}) {}
Monitor::Monitor(Monitor&&) noexcept = default;
Monitor& Monitor::operator=(Monitor&&) noexcept = default;
Monitor::~Monitor() = default;

bool Monitor::observe(const Observation& observation) {
  State& state = *state_;
  if (observation.replica >= state.replicas.size()) state.replicas.resize(observation.replica + 1);
  Replica& replica = state.replicas[observation.replica];
  const Events events = events_of(observation);
  ++replica.answers;
  if (replica.repeats(observation.prompt, events)) return false;
  const Reference reference = state.exchange(observation, events);
  replica.remember(observation, events);
  const FadingCounts own_before = replica.total;
  const FadingCounts peers = state.total.without(own_before);
  replica.total.add(events);
  state.total.add(events);

  std::array<double, kEvents> evidence{};
  for (std::size_t event = 0; event < kEvents; ++event) {
    const double chance = reference.chance_of(event, state.options.budget);
    for (std::size_t i = 0; i < kRises.size(); ++i) {
      Sum& sum = replica.sums[event * kRises.size() + i];
      if (!events[event] && sum.evidence == 0) continue;
      if (sum.evidence == 0) sum = {0, {}, own_before, peers};
      const double ratio = (events[event] ? kRises[i] : 1) / (1 + chance * (kRises[i] - 1));
      state.add(sum, std::log(ratio), replica, observation.client);
      // The reference lags behind a sudden change in everybody's traffic.
      const bool too_early = sum.evidence >= state.limit && !replica.suspect &&
                             reference.has_peers() &&
                             !stands_out(replica.total.without(sum.own_at_start),
                                         peers.without(sum.peers_at_start), event, state.limit / 2);
      if (!too_early) evidence[event] = std::max(evidence[event], sum.evidence);
    }
  }
  const auto most = std::ranges::max_element(evidence);
  const bool was_suspect = replica.suspect;
  replica.suspect = *most >= (was_suspect ? state.limit / 4 : state.limit);
  if (was_suspect || !replica.suspect) return false;
  // Flags are the plainer sign, so they are named if they tell much the same.
  const bool by_flags = evidence[0] >= *most / 2;
  replica.finding = finding_of(replica, by_flags ? 0 : most - evidence.begin(), reference);
  return true;
}

bool Monitor::suspect(std::size_t replica) const {
  return replica < state_->replicas.size() && state_->replicas[replica].suspect;
}

std::optional<Finding> Monitor::finding(std::size_t replica) const {
  return replica < state_->replicas.size() ? state_->replicas[replica].finding : std::nullopt;
}

void Monitor::forget(std::size_t replica) {
  if (replica >= state_->replicas.size()) return;
  Replica& old = state_->replicas[replica];
  // Its answers must stay apart from those of its peers.
  Replica fresh;
  fresh.in_pool = old.in_pool;
  fresh.total = old.total;
  old = std::move(fresh);
}

}  // namespace cled::health
