#pragma once

#include <memory>
#include <optional>

#include "audit/subject.h"
#include "guard/context.h"

// How an attempt puts the client's request to an upstream.
namespace cled::serving {

struct Plan {
  ReplicaPtr shunned{};               // Its answer went wrong, and this is the re-run.
  std::optional<judge::Join> join{};  // Empty if the client has nothing yet.
  judge::Shown shown{};
  bool counts_tokens = false;  // The events of `shown` were not one token each.
  bool varies = false;         // A loop is run again on the same server.
  // These change as a server refuses.
  bool adds_extras = true;  // Fields of cled's, which older servers and models do not know.
  bool thinks = true;
  int balancer_tries = 1;
};

struct Asking {
  Request request;
  const Format* format = nullptr;  // Of the reply.
  bool has_extras = false;
  std::optional<AddedFields> added;
};

// Empty if the server would not continue. It finds out what must be known first, and corrects the
// plan by that. The references must outlive the job.
Job<std::optional<Asking>> prepare(Context& context, const Replica& upstream, Plan& plan);

}  // namespace cled::serving
