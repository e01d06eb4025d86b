#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cled/detector.h"
#include "proxy/settings.h"

namespace cled::serving {

// Serves from its own threads as soon as it is made.
class Server {
 public:
  // `write_log` gets whole lines, on one thread, and may outlive the server. Throws Error.
  Server(Settings settings, std::vector<PoolSettings> pools, Detector detector,
         std::function<void(std::string_view)> write_log);
  // Takes no new connections, and waits up to Settings::drain for the answers under way.
  ~Server();

  // Changes to the pools that `read` gives. If that throws Error or they cannot work, the log says
  // so and the old ones stay. Requests under way end where they began.
  void reload(const std::function<std::vector<PoolSettings>()>& read);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace cled::serving
