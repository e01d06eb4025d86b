#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "calls/dispatcher.h"
#include "fleet/pool.h"
#include "guard/memory.h"
#include "judge/hold.h"

namespace cled::serving {

enum class Mode {
  kHold,     // Streams are held back while they are in doubt.
  kBuffer,   // They are held back whole.
  kObserve,  // Nothing is held back, re-run or cut.
};

// docs/proxy.md explains these.
struct GuardSettings {
  judge::HoldLimits hold;
  std::chrono::seconds keep_alive{5};  // 0 for none.
  std::chrono::seconds rerun_timeout{30};
  double loop_temperature = 0;
  bool rejects_repeats = false;
};

// A client's request to generate. The references must outlive it.
struct ClientRequest {
  const Format& format;
  const Head& head;
  std::string_view body;
  const records::JsonDocument& json;
  Question question;
  Sender sender;
  std::shared_ptr<const ServedPool> served;
  judge::Checking checking;
  Mode mode = Mode::kHold;
  bool unread = false;  // It opted out, or asks for no answer.
};

// What the parts of one guard share.
struct Context {
  [[nodiscard]] Time now() const { return dispatcher.now(); }
  [[nodiscard]] Pool& pool() const { return *request.served->pool; }
  [[nodiscard]] const Backend& backend_of(const Replica& replica) const {
    return backend_serving(request.format, *replica.backend);
  }

  const ClientRequest& request;
  const GuardSettings& settings;
  Memory& memory;
  Dispatcher dispatcher;
  Breaks breaks{};
  double verify_share = 0;
  bool is_drawn = false;  // For verification after delivery.
};

}  // namespace cled::serving
