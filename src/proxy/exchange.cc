#include "proxy/exchange.h"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/percent.h"
#include "guard/guard.h"
#include "http/calls.h"
#include "proxy/account.h"
#include "proxy/other_routes.h"
#include "proxy/request.h"

namespace cled::serving {
namespace {

// Carries out what a guard decides, and tells it what comes of that.
class Exchange {
 public:
  Exchange(Session& session, const ClientRequest& request)
      : session_(session),
        request_(request),
        guard_(request, session.state.settings.guard, session.state.memory, Clock::now(),
               random_number()),
        calls_(session.client, session.connections, session.state.settings.timeout) {}

  Task<> run() {
    constexpr int kBusyTurns = 4;
    try {
      GuardEvent event = Tick();
      for (int busy_turns = 0;;) {
        if (is_heavy(event)) {
          std::vector<Action> actions;
          const std::function<void()> work = [&] {
            actions = guard_.handle(std::move(event), Clock::now());
          };
          co_await in_background(session_.state, work);
          carry_out(std::move(actions));
        } else {
          carry_out(guard_.handle(std::move(event), Clock::now()));
        }
        const bool is_last = finish_ && finish_->is_whole;
        if (std::exchange(has_output_, false) || is_last)
          co_await session_.client.send(std::exchange(output_, {}), is_last);
        if (finish_) break;
        // A small body may inflate for a long time.
        if (++busy_turns % kBusyTurns == 0) co_await asio::post(asio::use_awaitable);
        std::optional<CallEvent> news;
        while (!(news = calls_.poll()) && Clock::now() < guard_.deadline()) {
          busy_turns = 0;
          co_await session_.client.wait(std::min(guard_.deadline(), calls_.deadline()));
        }
        event = news ? GuardEvent(std::move(*news)) : GuardEvent();
      }
    } catch (const ClientGone&) {
      carry_out(guard_.handle(ClientLeft(), Clock::now()));
      throw;
    }
  }

 private:
  // Whether the guard would keep this thread from its other clients for too long.
  bool is_heavy(const GuardEvent& event) {
    constexpr std::size_t kFewChoices = 8;
    const auto* news = std::get_if<CallEvent>(&event);
    const std::size_t bytes = news != nullptr ? news->bytes.size() : 0;
    unsent_bytes_ += bytes;
    return request_.body.size() > 4 * kHeavyBytes || request_.question.choices() > kFewChoices ||
           bytes > 2 * kHeavyBytes ||
           (unsent_bytes_ > kHeavyBytes &&
            (!request_.question.streamed || news == nullptr || news->ended));
  }

  void carry_out(std::vector<Action> actions) {
    for (Action& action : actions)
      std::visit([this](auto& one) { carry_out(std::move(one)); }, action);
  }
  void carry_out(StartCall action) { calls_.carry_out(std::move(action)); }
  void carry_out(CancelCall action) { calls_.carry_out(action); }
  void carry_out(const Incident& incident) { report(session_, incident); }
  void carry_out(const Account& account) { report(session_, request_, account); }
  void carry_out(Finish finish) { finish_ = finish; }

  void carry_out(Respond action) {
    action.head.set("X-Cled-Request-Id", session_.ids.request);
    const Sensitivity sensitivity = sensitivity_of(session_, request_.question.model);
    if (!std::holds_alternative<Threshold>(sensitivity) && !request_.unread)
      action.head.set("X-Cled-Budget", percent(session_.state.budgets.share_of(sensitivity)));
    session_.client.begin(std::move(action.head), action.length);
    has_output_ = true;
  }

  void carry_out(Send action) {
    output_ = output_.empty() ? std::move(action.bytes) : std::move(output_) + action.bytes;
    has_output_ = true;
    unsent_bytes_ = 0;
  }

  Session& session_;
  const ClientRequest& request_;
  Guard guard_;
  Calls calls_;
  std::string output_;
  bool has_output_ = false;
  std::size_t unsent_bytes_ = 0;
  std::optional<Finish> finish_;
};

}  // namespace

Task<> guard_request(Session& session) {
  std::optional<records::JsonDocument> json;
  std::optional<ClientRequest> request;
  const std::function<void()> read = [&] {
    if (auto document = json_body_of(session)) json.emplace(std::move(*document));
    if (auto made = json ? client_request_of(session, *json) : std::nullopt)
      request.emplace(std::move(*made));
  };
  if (session.client.request().body.size() > 4 * kHeavyBytes) {
    co_await in_background(session.state, read);
  } else {
    read();
  }
  if (!request) co_return co_await relay_other_route(session);
  if (!request->question.continues.empty())
    co_await require_key_for_stored(session, request->question.continues);
  Exchange exchange(session, *request);
  co_await exchange.run();
}

}  // namespace cled::serving
