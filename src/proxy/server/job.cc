#include "proxy/server/job.h"

#include <boost/beast/core/string.hpp>
#include <random>

#include "proxy/server/request.h"

namespace cled::proxy {
namespace {

bool opts_out(const Session& session) {
  const std::string_view value = session.client.request().head.get("X-Cled-Guard");
  const bool off = boost::beast::iequals(value, "off");
  if (!off && !value.empty() && !boost::beast::iequals(value, "on"))
    throw Refusal(400, "bad_request", "X-Cled-Guard must be on or off");
  return off && session.state.settings.allows_opt_out;
}

}  // namespace

std::optional<Job> job_for(const Session& session, const Format& format,
                           const records::JsonDocument& request) {
  if (!request.root().is_object()) return std::nullopt;
  Question question = format.read_request(request.root());
  const State& state = session.state;
  const Settings& settings = state.settings;
  const bool unread = opts_out(session) || question.wants_no_answer;
  const Mode mode = unread ? Mode::kObserve : settings.mode;
  thread_local std::mt19937 chance(std::random_device{}());
  const bool sampled = state.sample && std::bernoulli_distribution(settings.sample_share)(chance);
  const Sensitivity sensitivity = sensitivity_of(session, question.model);
  Checking checking{state.detector, state.budgets.of_each_choice(sensitivity, question.choices()),
                    state.budgets.doubt()};
  if (mode != Mode::kObserve && settings.runaway_bytes > 0)
    checking.runaway_bytes = settings.runaway_bytes;
  auto served = pool_of(session, question.model);
  Sender sender(session.client.request().head, session.client.address(), request.root(), question);
  // No more of it is needed, and it may be most of the request.
  if (question.last_turn.size() > kHeavyBytes)
    both_ends(question.last_turn).swap(question.last_turn);
  return Job{format,
             request,
             std::move(question),
             std::move(sender),
             session.ids,
             std::move(served),
             sensitivity,
             std::move(checking),
             mode,
             unread,
             sampled};
}

}  // namespace cled::proxy
