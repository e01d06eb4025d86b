#pragma once

#include <optional>
#include <string>

#include "judge/text.h"
#include "proxy/policy/draft.h"
#include "proxy/server/session.h"

namespace cled::proxy {

// A request to generate, as it is judged.
struct Job {
  const Format& format;
  const records::JsonDocument& request;
  Question question;
  Sender sender;
  RequestIds ids;
  std::shared_ptr<const ServedPool> served;
  Sensitivity sensitivity;
  Checking checking;
  Mode mode;
  bool unread;  // It opted out, or asks for no answer.
  bool sampled;

  [[nodiscard]] Pool& pool() const { return *served->pool; }
  [[nodiscard]] Draft draft() const { return {format, request}; }
};

// Empty if the request is no JSON object. `request` must outlive the job. Throws Refusal.
std::optional<Job> job_for(const Session& session, const Format& format,
                           const records::JsonDocument& request);

}  // namespace cled::proxy
