#include "http/loop.h"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <random>

#include "http/calls.h"

namespace cled::serving {

struct Loop::Parts {
  explicit Parts(Trust& trust) : connections(trust) {}

  asio::io_context context{1};
  Caller caller{context.get_executor()};
  Connections connections;
  Calls calls{caller, connections, std::chrono::hours(24)};  // Each job has its own patience.
  Dispatcher dispatcher{Clock::now(),
                        std::uint64_t{std::random_device()()} << 32 | std::random_device()()};
};

Loop::Loop(Trust& trust) : parts_(std::make_unique<Parts>(trust)) {}
Loop::~Loop() = default;

Dispatcher& Loop::dispatcher() { return parts_->dispatcher; }

void Loop::run_until(const std::function<bool()>& done, Duration tick) {
  auto& [context, caller, connections, calls, dispatcher] = *parts_;
  const auto carry_out = [this] {
    for (CallAction& action : parts_->dispatcher.take_actions())
      std::visit([this](auto& one) { parts_->calls.carry_out(std::move(one)); }, action);
  };
  while (true) {
    dispatcher.advance(Clock::now());
    if (done()) return;
    carry_out();
    bool progressed = false;
    while (std::optional<CallEvent> event = calls.poll()) {
      dispatcher.advance(Clock::now());
      progressed |= dispatcher.take(*event);
      carry_out();
    }
    if (progressed) continue;
    connections.close_stale();
    bool woken = false;
    caller.wakeup().expires_at(
        std::min({Clock::now() + tick, calls.deadline(), dispatcher.deadline()}));
    caller.wakeup().async_wait([&woken](const auto&) { woken = true; });
    context.restart();
    while (!woken) context.run_one();
  }
}

std::vector<std::string> addresses_of(const std::string& host) {
  asio::io_context context;
  boost::system::error_code code;
  std::vector<asio::ip::address> found;
  for (const auto& entry :
       asio::ip::tcp::resolver(context).resolve(host, "", asio::ip::tcp::resolver::flags(), code))
    found.push_back(entry.endpoint().address());
  std::ranges::sort(found, std::less<>());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  std::vector<std::string> addresses;
  // With two families, each replica would be there twice.
  for (const asio::ip::address& one : found)
    if (one.is_v4() == found.front().is_v4()) addresses.push_back(one.to_string());
  return addresses;
}

}  // namespace cled::serving
