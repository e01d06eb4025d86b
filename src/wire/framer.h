#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "wire/format.h"

namespace cled::wire {

struct Frame {
  std::string_view raw;  // Valid until the framer is next fed.
  std::string data;
  bool is_error = false;
};

// Of a whole frame.
Frame frame_of(std::string_view raw, Framing framing);

// Adds a member to the last JSON object among these whole frames, and changes no other byte.
void add_to_last_event(std::string& frames, Framing framing, std::string_view name,
                       std::string_view json);

// Cuts server-sent events, or lines of JSON, out of bytes that arrive in any pieces. The frames'
// raw bytes add up to the input.
class Framer {
 public:
  explicit Framer(Framing framing) : framing_(framing) {}

  void feed(std::string_view bytes);
  // False if no whole frame is left.
  bool next(Frame& frame);
  // Takes what is left, as if it were whole.
  Frame rest();
  [[nodiscard]] std::size_t waiting_bytes() const { return buffer_.size() - frame_start_; }

 private:
  Frame cut_at(std::size_t end);

  Framing framing_;
  std::string buffer_;
  std::size_t frame_start_ = 0;
  std::size_t scanned_ = 0;
  bool line_is_empty_ = true;
  bool after_carriage_return_ = false;
};

}  // namespace cled::wire
