#include "proxy/wire/reading.h"

#include <exception>
#include <utility>

namespace cled::proxy {

void Reading::judge(std::string_view json, void (*read)(Json, Answer&)) {
  bool parsed = false;
  try {
    if (streamed_ && json.starts_with("[DONE]")) {
      parsed = true;
      return answer_.conclude();
    }
    const records::JsonDocument document(json);
    parsed = true;
    const Json error = document.root()["error"];
    answer_.upstream_failed = error.is_object() || !error.text().empty();
    if (!answer_.upstream_failed) read(document.root(), answer_);
    if (!streamed_ && !answer_.upstream_failed) answer_.conclude();
  } catch (const std::exception&) {
    answer_.lost_events = true;
    gave_up_ = parsed || !streamed_;  // One bad event says nothing of the next.
  }
}

void Reading::pass(const Frame& frame) {
  if (!answer_.strict()) {
    bytes_before_alarm_ = ready_.size();
    events_before_alarm_ = events_;
  }
  ready_ += frame.raw;
  if (settled()) return;
  answer_.upstream_failed = frame.is_error;
  if (frame.data.empty() || frame.is_error) return;
  ++events_;
  judge(frame.data, format_.read_event);
}

void Reading::feed(std::string_view bytes) {
  if (!streamed_ || settled()) {
    ready_ += bytes;
    gave_up_ |= !streamed_ && ready_.size() > kMaxReplyBytes;
    return;
  }
  framer_.feed(bytes);
  for (Frame frame; framer_.next(frame);) pass(frame);
  gave_up_ |= framer_.waiting_bytes() > kMaxReplyBytes;
  if (settled()) ready_ += framer_.rest().raw;
}

void Reading::finish() {
  if (settled()) return;
  if (!streamed_) return judge(ready_, format_.read_whole);
  const Frame last = framer_.rest();
  pass(last);
  if (settled()) return;
  if (answer_.all_choices_finished()) {
    pass({"", "[DONE]"});  // Some servers leave it out.
  } else if (answer_.recognised()) {
    ready_.resize(ready_.size() - last.raw.size());  // It would run into the error event.
  }
}

std::string Reading::take() {
  bytes_before_alarm_ = 0;
  return std::exchange(ready_, {});
}

std::string Reading::take_until_alarm(const Problem& problem) {
  ready_.resize(bytes_before_alarm_);
  return take() + format_.error_event(problem, events_before_alarm_);
}

std::string Reading::take_and_fail(const Problem& problem) {
  return take() + format_.error_event(problem, events_);
}

}  // namespace cled::proxy
