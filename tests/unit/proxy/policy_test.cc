#include "backends/draft.h"
#include "fleet/routing.h"
#include "guard/memory.h"
#include "support.h"
#include "wire/framer.h"

namespace cled::tests {
namespace {

using namespace std::chrono_literals;
using serving::Health;
using serving::Time;
using testing::ElementsAre;

TEST(Framer, ReadsEventsWithAnyLineEndInAnyPieces) {
  for_all([] {
    const std::string end = *rc::gen::element<std::string>("\n", "\r", "\r\n");
    const std::string bytes = "\xEF\xBB\xBF" + ("data: é" + end) + end + ": ping" + end + end +
                              "event: x" + end + "data:a" + end + "data:  b" + end + end;
    wire::Framer framer(wire::Framing::kEvents);
    std::string raw;
    std::vector<std::string> data;
    for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = *rc::gen::inRange(1, 20);
      framer.feed(std::string_view(bytes).substr(at, size));
      for (wire::Frame frame; framer.next(frame); raw += frame.raw) {
        if (!frame.data.empty()) data.push_back(frame.data);
      }
    }
    RC_ASSERT(raw == bytes);
    RC_ASSERT(data == (std::vector<std::string>{"é", "a\n b"}));
  });
}

TEST(RerunCap, FillsWithRequestsAndWithTime) {
  serving::RerunCap cap(0.25);
  const auto taken_at = [&](std::chrono::seconds time) {
    int taken = 0;
    while (cap.take(1, Time(time))) ++taken;
    return taken;
  };
  EXPECT_EQ(taken_at(0s), 50);
  for (int request = 0; request < 8; ++request) cap.count_request();
  EXPECT_EQ(taken_at(0s), 2);
  EXPECT_EQ(taken_at(3s), 3);
  EXPECT_EQ(taken_at(24h), 50);
}

TEST(RerunCap, KeepsHalfFromAClientThatStorms) {
  serving::RerunCap cap(0);
  int taken = 0;
  while (cap.take(1, {})) ++taken;
  EXPECT_EQ(taken, 50);
  for (int i = 0; i < 25; ++i) EXPECT_TRUE(cap.take(2, {}));
}

// A primary and so many fallbacks, or a pool.
struct TestPool {
  TestPool(int members, int fallbacks) {
    const auto upstreams = [](int count, const std::string& name) {
      std::vector<serving::Upstream> all;
      all.reserve(count);
      for (int i = 0; i < count; ++i)
        all.push_back(serving::Upstream::parse("http://" + name + std::to_string(i),
                                               serving::generic_backend()));
      return all;
    };
    serving::PoolSettings settings;
    settings.fallbacks = upstreams(fallbacks, "fallback");
    health.set_replicas(settings, upstreams(members, "member"), {});
    all = *health.upstreams();
  }

  Health health{0.005, [](const serving::Replica&, std::string_view, std::string_view) {}};
  serving::Routing routing{health};
  serving::Replicas all;
};

TEST(Health, FlagsNearTheBudgetAreNoSickness) {
  TestPool pool(1, 1);
  std::uint64_t prompt = 0;
  const auto flag_one_in = [&](int period) {
    for (int answer = 1; answer <= 2000; ++answer) {
      const bool flagged = answer % period == 0;
      using Rerun = serving::FirstAnswer::Rerun;
      pool.health.note_answer(
          *pool.all[0],
          {flagged, false, 0, flagged ? Rerun::kCleanElsewhere : Rerun::kNone, ++prompt, 1}, {});
    }
  };
  flag_one_in(50);
  EXPECT_FALSE(pool.all[0]->sick);
  flag_one_in(5);
  EXPECT_TRUE(pool.all[0]->out);
}

TEST(Health, EachRelapseMakesTheRestLongerUntilAnHourHasPassedWell) {
  TestPool pool(3, 0);
  Time now(1h);
  for (const auto rest : {5s, 20s, 80s, 320s, 1280s, 3600s, 3600s, 5s}) {
    if (rest == 5s) now += 1h;
    pool.health.eject(*pool.all[0], serving::Sign::kAnswers, "why", now);
    EXPECT_EQ(pool.health.statuses()[0].sick.rests_until - now, rest);
    pool.health.restore(*pool.all[0], now += rest);
  }
}

TEST(Health, ThreeFailuresInARowTakeAReplicaDownForLongerEachTime) {
  TestPool pool(3, 0);
  Time now(1h);
  for (const auto rest : {500ms, 2000ms, 8000ms, 32000ms, 32000ms}) {
    for (int failures = 0; failures < 3; ++failures) {
      EXPECT_FALSE(pool.all[0]->down);
      pool.health.note_failure(*pool.all[0], false, "why", now);
    }
    EXPECT_TRUE(pool.all[0]->down);
    EXPECT_EQ(pool.health.statuses()[0].down.rests_until - now, rest);
    pool.health.note_success(*pool.all[0], now += rest);
  }
}

TEST(Health, VerificationThatFailsEverywhereTakesNoReplicaOut) {
  TestPool pool(3, 0);
  for (int round = 0; round < 20; ++round)
    for (const serving::ReplicaPtr& one : pool.all) pool.health.note_vote(*one, round % 2 == 0, {});
  EXPECT_EQ(pool.health.usable().size(), 3);
  for (int round = 0; round < 8; ++round)
    for (const serving::ReplicaPtr& one : pool.all)
      pool.health.note_vote(*one, one != pool.all[1], {});
  EXPECT_THAT(pool.health.usable(), ElementsAre(pool.all[0], pool.all[2]));
}

TEST(Routing, AFallbackThatStalledRests) {
  TestPool pool(1, 2);
  const serving::Replicas& all = pool.all;
  const wire::Question question({}, {});
  all[1]->stalled_until = Time(70s);
  EXPECT_THAT(pool.routing.for_rerun(question, all[0], Time(69s)), ElementsAre(all[2], all[0]));
  EXPECT_THAT(pool.routing.for_rerun(question, all[0], Time(70s)),
              ElementsAre(all[1], all[2], all[0]));
}

TEST(Routing, AKeyThatWasGoodStaysGoodThroughALongOutage) {
  TestPool pool(1, 1);
  const wire::Question question({}, {});
  serving::Sender sender;
  sender.credentials = "key";
  pool.routing.note_served(*pool.all[0], question, sender, Time(1h));
  EXPECT_FALSE(pool.routing.admits(question, sender, Time(2h)));
  pool.health.note_failure(*pool.all[0], true, "refused", Time(1h + 1min));
  EXPECT_EQ(pool.routing.for_first_answer(question, sender, true, Time(2h)).front(), pool.all[1]);
}

TEST(Draft, ChangesOnlyWhatItIsToldTo) {
  const records::JsonDocument request(
      R"({"t": 1.10, "messages" : [ {"n": 1e2} ] ,"options": {"num_ctx": -1, "seed": 1}, "x": 0})");
  serving::Draft draft(wire::kOllamaChat, request);
  draft.append("messages", "{}", false);
  draft.set_setting("seed", "2");
  draft.set_setting("num_predict", "3");
  draft.set("x", "");
  EXPECT_EQ(draft.body(), R"({"t": 1.10,"messages":[ {"n": 1e2} ,{}],)"
                          R"("options":{"num_ctx":-1,"seed":2,"num_predict":3}})");
}

}  // namespace
}  // namespace cled::tests
