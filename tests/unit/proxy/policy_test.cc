#include "proxy/policy/draft.h"
#include "proxy/policy/health.h"
#include "proxy/policy/rerun_cap.h"
#include "proxy/policy/routing.h"
#include "proxy/wire/framer.h"
#include "support.h"

namespace cled::tests {
namespace {

using namespace std::chrono_literals;
using proxy::Health;
using testing::ElementsAre;

TEST(Framer, ReadsEventsWithAnyLineEndInAnyPieces) {
  for_all([] {
    const std::string end = *rc::gen::element<std::string>("\n", "\r", "\r\n");
    const std::string bytes = "\xEF\xBB\xBF" + ("data: é" + end) + end + ": ping" + end + end +
                              "event: x" + end + "data:a" + end + "data:  b" + end + end;
    proxy::Framer framer(proxy::Framing::kEvents);
    std::string raw;
    std::vector<std::string> data;
    for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = *rc::gen::inRange(1, 20);
      framer.feed(std::string_view(bytes).substr(at, size));
      for (proxy::Frame frame; framer.next(frame); raw += frame.raw) {
        if (!frame.data.empty()) data.push_back(frame.data);
      }
    }
    RC_ASSERT(raw == bytes);
    RC_ASSERT(data == (std::vector<std::string>{"é", "a\n b"}));
  });
}

TEST(RerunCap, FillsWithRequestsAndWithTime) {
  proxy::RerunCap cap(0.25);
  const auto taken_at = [&](std::chrono::seconds time) {
    int taken = 0;
    while (cap.take(Health::Time(time))) ++taken;
    return taken;
  };
  EXPECT_EQ(taken_at(0s), 50);
  for (int request = 0; request < 8; ++request) cap.count_request();
  EXPECT_EQ(taken_at(0s), 2);
  EXPECT_EQ(taken_at(3s), 3);
  EXPECT_EQ(taken_at(24h), 50);
}

TEST(Health, FlagsNearTheBudgetAreNoSicknessAndASickUpstreamIsProbed) {
  std::vector<bool> changes;
  Health health(2, [&](std::size_t /*upstream*/, bool sick) { changes.push_back(sick); });
  const auto flag_one_in = [&](int period) {
    for (int answer = 1; answer <= 2000; ++answer) {
      health.record(0, answer % period ? Health::Finding::kClean : Health::Finding::kCleanElsewhere,
                    0.005, {});
    }
  };
  flag_one_in(50);
  EXPECT_THAT(changes, ElementsAre());
  flag_one_in(5);
  EXPECT_THAT(changes, ElementsAre(true));
  EXPECT_EQ(health.for_first_answer(Health::Time(1s)).front(), 1);
  EXPECT_EQ(health.for_first_answer(Health::Time(6s)).front(), 0);
  flag_one_in(5000);
  EXPECT_THAT(changes, ElementsAre(true, false));
}

TEST(Routing, AFallbackThatStalledRestsForAMinute) {
  Health health(3, [](std::size_t /*upstream*/, bool /*sick*/) {});
  proxy::Routing routing(3, health);
  const proxy::Question question({}, {});
  routing.note_stall(1, Health::Time(10s));
  EXPECT_THAT(routing.for_rerun(question, 0, Health::Time(69s)), ElementsAre(2, 0));
  EXPECT_THAT(routing.for_rerun(question, 0, Health::Time(70s)), ElementsAre(1, 2, 0));
}

TEST(Draft, ChangesOnlyWhatItIsToldTo) {
  const records::JsonDocument request(
      R"({"t": 1.10, "messages" : [ {"n": 1e2} ] ,"options": {"num_ctx": -1, "seed": 1}, "x": 0})");
  proxy::Draft draft(proxy::kOllamaChat, request);
  draft.append("messages", "{}", false);
  draft.set_setting("seed", "2");
  draft.set_setting("num_predict", "3");
  draft.set("x", "");
  EXPECT_EQ(draft.body(), R"({"t": 1.10,"messages":[ {"n": 1e2} ,{}],)"
                          R"("options":{"num_ctx":-1,"seed":2,"num_predict":3}})");
}

}  // namespace
}  // namespace cled::tests
