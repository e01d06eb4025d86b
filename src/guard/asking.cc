#include "guard/asking.h"

#include <fmt/core.h>

#include "backends/continuation.h"

namespace cled::serving {
namespace {

// A damaged prefix cache would repeat its fault.
bool bypass_cache(Context& context, const Backend& backend, bool is_rerun, Draft& draft) {
  const auto& [name, value, within] = backend.bypass;
  if (backend.takes_a_salt()) {
    const auto salt =
        context.memory.salts.find(context.request.question, context.request.sender, context.now());
    if (salt) draft.set(name, json_string(*salt));
    return salt.has_value();
  }
  if (name.empty() || !is_rerun) return false;
  within.empty() ? draft.set(name, std::string(value))
                 : draft.set_in(within, name, std::string(value));
  return true;
}

// Gives a loop another seed, and if the operator allows it another temperature.
bool vary_sampling(Context& context, const Backend& backend, Draft& draft) {
  const Json seed = draft.setting("seed");
  const bool reseeds = seed.present() || backend.is_self_hosted();
  if (reseeds) {
    const std::size_t fresh = context.dispatcher.chance.below(1U << 31);  // Some take only 31 bits.
    draft.set_setting("seed", json_count(seed.count() == fresh ? fresh ^ 1 : fresh));
  }
  const double least = context.settings.loop_temperature;
  const bool warms = draft.setting("temperature").number().value_or(least) < least;
  if (warms) draft.set_setting("temperature", fmt::format("{}", least));
  return reseeds || warms;
}

Job<> count_tokens_shown(const Forwarding& forwarding, judge::Shown& shown) {
  for (const auto& [text, tokens] :
       {std::pair(shown.prefix(), &shown.content_tokens),
        std::pair(std::string_view(shown.reasoning), &shown.reasoning_tokens)}) {
    if (text.empty()) continue;
    Job<std::optional<std::size_t>> count = forwarding.count_tokens(std::string(text));
    *tokens = (co_await count).value_or(*tokens);
  }
}

Asking asking_for(Context& context, const Forwarding& forwarding, const Plan& plan, Draft draft,
                  bool is_peer) {
  const ClientRequest& request = context.request;
  const bool is_rerun = plan.shunned != nullptr;
  Asking asking;
  asking.format = &draft.format();
  // The first run has taken those blocks from the server that prefilled them.
  if (is_rerun && draft["kv_transfer_params"].exists()) draft.set("kv_transfer_params", "");
  if (plan.adds_extras) {
    asking.has_extras = bypass_cache(context, forwarding.backend, is_rerun, draft);
    // A run that must repeat the text shown needs the same luck.
    if (plan.varies && plan.join != judge::Join::kRepeats)
      asking.has_extras |= vary_sampling(context, forwarding.backend, draft);
    const bool verifies = request.served->settings.verifies_all || (context.is_drawn && !is_rerun);
    if (verifies && is_peer && !plan.join && !request.unread && !request.question.has_effects &&
        request.question.choices() == 1)
      asking.has_extras |= asking.added.emplace(draft, forwarding.backend).any();
  }
  Request& made = asking.request = forwarding.request_for(std::move(draft), request.format);
  if (made.body.empty()) {
    made.clients_body = request.body;
    made.head.set("Content-Length", std::to_string(request.body.size()));
  }
  made.repeatable = !request.question.has_effects;
  made.inflates = !request.unread;
  if (!request.unread) made.head.set("Accept-Encoding", "identity");
  if (is_rerun) made.head.erase("Idempotency-Key");  // It would replay the first answer.
  return asking;
}

}  // namespace

Job<std::optional<Asking>> prepare(Context& context, const Replica& upstream, Plan& plan) {
  const ClientRequest& request = context.request;
  const Backend& backend = context.backend_of(upstream);
  const Forwarding forwarding{context.dispatcher, upstream.upstream, backend, request.head,
                              request.question};
  std::optional<Draft> draft(std::in_place, request.format, request.json);
  if (plan.join && judge::continues(*plan.join)) {
    judge::Shown& shown = plan.shown;
    Job<std::optional<bool>> rendering = forwarding.prompt_ends_in(
        *draft, std::string(shown.prefix()), shown.reasoning, plan.thinks);
    const std::optional<bool> ends_in_it = co_await rendering;
    draft = continuation_of(backend, *draft, request.question, shown.prefix(), shown.reasoning,
                            plan.thinks);
    if (ends_in_it == false || !draft) co_return std::nullopt;
    const bool has_continued =
        upstream.continued_model == std::hash<std::string>()(request.question.model);
    plan.join = ends_in_it      ? judge::Join::kContinues
                : has_continued ? judge::Join::kHasContinued
                                : judge::Join::kMayContinue;
    if (std::exchange(plan.counts_tokens, false)) {
      Job<> counting = count_tokens_shown(forwarding, shown);
      co_await counting;
    }
    spend_tokens(*draft, shown.tokens());
  }
  co_return asking_for(context, forwarding, plan, std::move(*draft), !upstream.is_fallback());
}

}  // namespace cled::serving
