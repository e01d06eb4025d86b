#pragma once

#include <exception>
#include <optional>

#include "http/caller.h"
#include "http/parser.h"

namespace cled::serving {

// For a whole head, and for each step of a body in either direction.
inline constexpr std::chrono::seconds kClientPatience{75};

// It left, or stalled for too long.
struct ClientGone : std::exception {};

// A client's connection: its requests, one at a time, and our responses.
class Client : public Caller {
 public:
  explicit Client(asio::ip::tcp::socket tcp);
  ~Client();

  // False if the connection has ended in good order. Otherwise request() has a head, or has failed.
  Task<bool> next_request();
  [[nodiscard]] Incoming& request() { return *request_; }
  // Until the body that waits in request() is at least so long, or done, or has failed.
  Task<> read_body(std::size_t bytes);

  // The head goes out with the first bytes. With no length, the body is chunked.
  void begin(Head head, std::optional<std::uint64_t> length);
  Task<> send(std::string bytes, bool last);
  Task<> respond(Head head, std::string body);
  // Lets a client that is still sending read our response, which closing at once could destroy.
  Task<> linger();

  // Until any socket with this wakeup changes, or the deadline. Throws ClientGone.
  Task<> wait(Time deadline);

  // The request under way is the last, and from the deadline on it is overdue.
  void drain(Time deadline);
  // It is only to be told that there is no room, and must not keep its descriptor for long.
  void hurry();
  // Whether the response is whole and another may follow it.
  [[nodiscard]] bool reusable() const { return reusable_ && responded_; }

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] Socket& socket() { return *socket_; }

 private:
  Task<> sleep(Time deadline);
  Task<> write(std::string bytes);

  std::string address_;
  std::shared_ptr<Socket> socket_;
  std::optional<Incoming> request_;
  std::string unsent_head_;
  Duration linger_ = std::chrono::seconds(2);
  Time idle_deadline_ = Time::max();
  bool awaits_continue_ = false;
  bool chunked_ = false;
  bool reusable_ = false;
  bool responded_ = false;
};

}  // namespace cled::serving
