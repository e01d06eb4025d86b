#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cled/detector.h"
#include "proxy/policy/settings.h"

namespace cled::proxy {

// Serves from its own threads as soon as it is made.
class Server {
 public:
  // `write_log` gets whole lines, on one thread. Throws Error.
  Server(Settings settings, Detector detector, std::function<void(std::string_view)> write_log);
  // Takes no new connections, and waits up to Settings::drain for the answers under way.
  ~Server();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace cled::proxy
