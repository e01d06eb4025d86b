#pragma once

#include <map>
#include <optional>

#include "calls/dispatcher.h"
#include "http/call.h"
#include "http/inflater.h"

namespace cled::serving {

// Makes the calls that logic asks for, and tells what comes of them.
class Calls {
 public:
  // The references must outlive it. `patience` is for each silence of a server.
  Calls(Caller& caller, Connections& connections, Duration patience)
      : caller_(caller), connections_(connections), patience_(patience) {}

  void carry_out(StartCall action);
  void carry_out(CancelCall action) { open_.erase(action.call); }

  // What has come without waiting. The calls take turns.
  std::optional<CallEvent> poll();
  // When to poll again, unless the caller is woken first.
  [[nodiscard]] Time deadline() const;

 private:
  struct Open {
    Open(Calls& calls, const Request& request)
        : call(calls.caller_, calls.connections_, request.origin, calls.patience_),
          inflates(request.inflates) {}

    bool poll(CallEvent& event);

    Call call;
    bool inflates;
    bool gave_head = false;
    std::optional<Inflater> inflater;
  };

  Caller& caller_;
  Connections& connections_;
  Duration patience_;
  std::map<CallId, Open> open_;
  CallId last_polled_ = 0;
};

}  // namespace cled::serving
