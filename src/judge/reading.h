#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "judge/answer.h"
#include "judge/seam.h"
#include "wire/format.h"
#include "wire/framer.h"

namespace cled::judge {

// Of a whole reply or of one event. Past it the reply passes unchecked.
inline constexpr std::size_t kMaxReplyBytes = std::size_t{64} << 20;

// How far a stream's first choice has got.
struct Progress {
  struct Size {
    std::size_t bytes = 0;
    std::size_t tokens = 0;  // Taking an event for one, unless it must be more.
  };

  Size content;
  Size reasoning;
  bool tokens_in_doubt = false;
  bool has_events = false;
  bool reasons = false;
  bool past_words = false;  // It has a call, a refusal or an ending.
};

// A frame that has been judged, and waits to go to the client.
struct Held {
  enum class Kind { kPlain, kWords, kCall, kEnding };

  std::string raw;
  Kind kind = Kind::kPlain;
  bool has_event = false;
  // Of words: their text, its size after them, and the answer's.
  const Text* text = nullptr;
  std::size_t text_bytes = 0;
  std::size_t answer_bytes = 0;
  bool starts_with_space = false;
  bool ends_in_a_word = false;
  Progress progress{};
  std::unique_ptr<Event> joined{};  // What a seam has made of it.
};

// Judges the body of a reply as it arrives, and holds it in whole frames until it is taken.
// Whatever goes wrong in the judging, the bytes pass.
class Reading {
 public:
  // The references must outlive it. With a seam, the reply is the rest of another.
  Reading(const Format& format, const Question& question, const Checking& checking, bool streamed,
          std::unique_ptr<Seam> seam = nullptr);

  // Sees the data of each event, or the whole reply, and may give other data for the client.
  std::function<std::optional<std::string>(Json data)> edit;

  // What comes after the start of a runaway's excess is dropped.
  void feed(std::string_view bytes);
  // At the body's proper end. Returns false if the answer had not ended by then.
  bool finish();

  // Takes the first frames: as they came, or behind a seam as the writer makes them.
  std::string take(std::size_t frames, Writer& writer);

  [[nodiscard]] const std::deque<Held>& held() const { return held_; }
  [[nodiscard]] std::size_t held_bytes() const { return held_bytes_; }
  // How many of them come before a text's byte, any call and the ending.
  [[nodiscard]] std::size_t frames_before(const Text* text, std::size_t byte) const;
  [[nodiscard]] std::size_t frames_before_ending() const;
  [[nodiscard]] std::size_t events() const { return events_; }
  // Whether any words or call have come, even if a seam took them out.
  [[nodiscard]] bool heard() const { return heard_; }
  [[nodiscard]] const Progress& taken() const { return taken_; }
  // Requires that the answer is within kMaxKeptBytes.
  [[nodiscard]] Shown shown() const;
  [[nodiscard]] const Answer& answer() const { return answer_; }
  [[nodiscard]] Answer& answer() { return answer_; }
  [[nodiscard]] const Seam* seam() const { return seam_.get(); }
  [[nodiscard]] bool streamed() const { return streamed_; }
  [[nodiscard]] bool gave_up() const { return gave_up_; }
  // Whether the rest of the body can change nothing.
  [[nodiscard]] bool settled() const {
    return gave_up_ || answer_.failure != Failure::kNone || answer_.concluded();
  }

 private:
  void hold(Held frame);
  void pass(const Frame& frame);
  std::optional<Event> read(const Frame& frame, std::string& raw);
  void judge(Event event, Held& frame);
  void count(const Text& text, std::size_t added_bytes, const Event& event);

  const Format& format_;
  bool streamed_;
  std::unique_ptr<Seam> seam_;
  Answer answer_;
  Framer framer_;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  Progress progress_;
  Progress taken_;
  std::size_t wide_bytes_ = 0;
  bool batched_ = false;  // An event had several tokens.
  std::size_t events_ = 0;
  bool heard_ = false;
  bool gave_up_ = false;
};

}  // namespace cled::judge
