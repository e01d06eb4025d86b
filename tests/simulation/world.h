#pragma once

#include <list>
#include <map>
#include <queue>
#include <set>

#include "fleet/checker.h"
#include "guard/guard.h"
#include "simulation/server.h"

// Clients, guards, one pool and its servers, on a clock of their own.
namespace cled::simulation {

// A clause of the promise has been broken.
struct Breach {
  std::string what;
};

struct Client;

// A call, and what its server makes of it.
struct Call {
  Client* client = nullptr;  // Null for the checker's.
  CallId id = 0;
  const Server* server = nullptr;
  Run run;
  std::size_t sent = 0;  // Chunks.
  bool has_head = false;
  bool is_over = false;
  bool has_ended = false;  // In good order.
};

// What a client sends.
struct Ask {
  const Format* format = nullptr;
  Head head;
  std::string body;
  Sensitivity sensitivity;
  Duration patience = std::chrono::hours(24);
};

struct Client : Ask {
  std::size_t number = 0;
  std::optional<records::JsonDocument> json;
  std::optional<ClientRequest> request;
  std::optional<Guard> guard;
  Time tick_at = Time::max();
  std::vector<std::shared_ptr<Call>> calls;
  std::set<const Server*> broken;
  std::vector<std::string> trace;

  std::optional<Head> response;
  std::string received;
  bool has_left = false;
  bool is_finished = false;
  bool is_whole = false;
  std::optional<Outcome> outcome;
};

class World {
 public:
  static constexpr Duration kTimeout = std::chrono::seconds(60);

  explicit World(std::uint64_t seed) : chance(seed) {}

  // Once the servers and the settings are there.
  void start(bool with_checker);
  void at(Time time, std::function<void()> work) { agenda_.emplace(time, std::move(work)); }
  void send(std::size_t number, Ask ask, Time when);
  // Until the last client is done. Throws Breach.
  void run();

  Random chance;
  Time now{std::chrono::hours(1)};
  std::deque<Server> servers;
  PoolSettings settings;
  GuardSettings guard_settings;
  Mode mode = Mode::kHold;
  bool keeps_trace = false;
  std::function<void(const Client&)> on_finish = [](const Client&) {};
  std::shared_ptr<const ServedPool> served;
  std::map<std::size_t, Client> clients;
  std::set<std::string> accepted_keys;  // By a member.

 private:
  void tell(Client& client, GuardEvent event);
  void carry_out(Client& client, Action action);
  void tend_checker(bool ticks);
  void open(Client* client, StartCall action);
  void close(Call& call);
  void step(const std::shared_ptr<Call>& call);
  void deliver(Call& call, CallEvent event);
  void note(Client* client, const std::function<std::string()>& words) const;

  Detector detector_ = Detector::builtin();
  Memory memory_{1};
  std::multimap<Time, std::function<void()>> agenda_;
  std::map<const Server*, std::list<std::shared_ptr<Call>>> slots_;  // The one that runs first.
  std::map<CallId, std::shared_ptr<Call>> own_calls_;
  Dispatcher dispatcher_{now, 0};
  std::optional<Checker> checker_;
  std::size_t waiting_ = 0;
};

// promise.cc. They throw Breach.
void check_call(const World& world, const Client* owner, const Request& request, const Call& call);
void check_cancellation(const Client& client, const Call& call);
void check_response(const World& world, const Client& client);

}  // namespace cled::simulation
