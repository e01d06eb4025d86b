#include "health/monitor.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/random.h"

namespace cled::health {
namespace {

// An answer to a new prompt, which is flagged with this chance.
Observation answer_of(std::size_t replica, double chance, Random& random) {
  const bool flagged = random.unit() < chance;
  const double low = random.unit() * random.unit() * random.unit() * 0.6;
  const auto score = static_cast<float>(flagged ? 0.6 + 0.4 * random.unit() : low);
  return {replica, flagged, score, random.next(), 1 + random.below(20)};
}

TEST(Monitor, NamesTheReplicaAndWhenItBegan) {
  int close = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    Monitor monitor;
    std::int64_t own = 0;
    for (int i = 0; i < 32'000; ++i) {
      const std::size_t replica = random.below(8);
      Observation answer = answer_of(replica, replica == 3 && own >= 2000 ? 0.05 : 0.005, random);
      if (replica == 3) answer.mark = own++;
      monitor.observe(answer);
    }
    for (std::size_t replica = 0; replica < 8; ++replica)
      ASSERT_EQ(monitor.finding(replica).has_value(), replica == 3) << seed;
    const Finding finding = monitor.finding(3).value_or(Finding{});
    EXPECT_EQ(finding.began_after, finding.began_mark);
    EXPECT_TRUE(finding.against_peers);
    close += std::abs(finding.began_mark - 2000) <= 200 ? 1 : 0;
  }
  EXPECT_GE(close, 38);
}

TEST(Monitor, KeepsItsStatedRateOfFalseAlarms) {
  for (const std::size_t replicas : {1, 2, 8}) {
    for (const double chance : {0.001, 0.02, 0.08}) {
      Random random(replicas);
      Monitor monitor({.answers_per_false_alarm = 10'000});
      int alarms = 0;
      for (int i = 0; i < 100'000; ++i)
        alarms += monitor.observe(answer_of(random.below(replicas), chance, random)) ? 1 : 0;
      EXPECT_LE(alarms, 10) << replicas << " replicas at " << chance;
    }
  }
}

TEST(Monitor, AChangeInEverybodysTrafficAccusesNobody) {
  for (const double after : {0.05, 0.3, 1.0}) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      Random random(seed);
      Monitor monitor;
      for (int i = 0; i < 8000; ++i) {
        const double chance = i < 6000 ? 0.005 : after;
        ASSERT_FALSE(monitor.observe(answer_of(random.below(2 + seed % 7), chance, random)))
            << after << " at " << i;
      }
    }
  }
}

TEST(Monitor, ALoneReplicaIsComparedWithItsPastAndRecovers) {
  Random random(2);
  Monitor monitor;
  for (int i = 0; i < 3000; ++i) ASSERT_FALSE(monitor.observe(answer_of(0, 0.005, random)));
  for (int i = 0; i < 10; ++i) monitor.observe(answer_of(0, 1, random));
  ASSERT_TRUE(monitor.suspect(0));
  EXPECT_NEAR(monitor.finding(0).value_or(Finding{}).began_after, 3000, 3);
  for (int i = 0; i < 3000; ++i) monitor.observe(answer_of(0, 0.005, random));
  EXPECT_FALSE(monitor.suspect(0));
}

TEST(Monitor, SeesScoresRiseWithNoFlag) {
  Random random(3);
  Monitor monitor;
  for (int i = 0; i < 4000; ++i) {
    Observation answer = answer_of(i % 3, 0, random);
    if (i > 3000 && answer.replica == 1) answer.score += 0.45F;
    monitor.observe(answer);
  }
  EXPECT_EQ(monitor.finding(1).value_or(Finding{}).sign, Finding::Sign::kScores);
  EXPECT_FALSE(monitor.finding(0) || monitor.finding(2));
}

TEST(Monitor, OnePromptOrOneClientAmongSeveralIsNotEnough) {
  for (const bool same_prompt : {true, false}) {
    Random random(4);
    Monitor monitor;
    for (int i = 0; i < 20'000; ++i) {
      ASSERT_FALSE(monitor.observe(answer_of(i % 2, 0.005, random)));
      if (i < 1000 || i % 4 != 0) continue;
      Observation odd = answer_of(0, 1, random);
      (same_prompt ? odd.prompt : odd.client) = 77;
      ASSERT_FALSE(monitor.observe(odd)) << i;
    }
  }
}

TEST(Monitor, TheOnlyClientIsEnoughFromTheStart) {
  Monitor monitor;
  for (std::uint64_t i = 1; i <= 15; ++i) monitor.observe({0, true, 1, i, 5});
  EXPECT_TRUE(monitor.suspect(0));
  monitor.forget(0);
  EXPECT_FALSE(monitor.suspect(0));
}

}  // namespace
}  // namespace cled::health
