#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "proxy/wire/answer.h"
#include "proxy/wire/format.h"
#include "proxy/wire/framer.h"

namespace cled::proxy {

// Of a whole reply or of one event. Past it the reply passes unchecked.
inline constexpr std::size_t kMaxReplyBytes = std::size_t{64} << 20;

// Judges the body of a reply as it arrives, and hands it on unchanged, in whole frames.
// Whatever goes wrong in the judging, the bytes pass.
class Reading {
 public:
  // The arguments must outlive it.
  Reading(const Format& format, const Question& question, const Checking& checking, bool streamed)
      : format_(format),
        streamed_(streamed),
        answer_(question, checking),
        framer_(format.framing) {}

  void feed(std::string_view bytes);
  // At the body's proper end.
  void finish();

  // Takes the bytes that have been judged.
  std::string take();
  // Takes those before the event that reached the strict level, and ends them with an error.
  std::string take_until_alarm(const Problem& problem);
  std::string take_and_fail(const Problem& problem);

  [[nodiscard]] const Answer& answer() const { return answer_; }
  [[nodiscard]] bool streamed() const { return streamed_; }
  [[nodiscard]] std::size_t ready_bytes() const { return ready_.size(); }
  [[nodiscard]] bool gave_up() const { return gave_up_; }
  // Whether the rest of the body can change nothing.
  [[nodiscard]] bool settled() const {
    return gave_up_ || answer_.upstream_failed || answer_.concluded();
  }

 private:
  void pass(const Frame& frame);
  void judge(std::string_view json, void (*read)(Json, Answer&));

  const Format& format_;
  bool streamed_;
  Answer answer_;
  Framer framer_;
  std::string ready_;
  std::size_t events_ = 0;
  std::size_t bytes_before_alarm_ = 0;
  std::size_t events_before_alarm_ = 0;
  bool gave_up_ = false;
};

}  // namespace cled::proxy
