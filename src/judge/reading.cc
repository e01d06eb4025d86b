#include "judge/reading.h"

#include <algorithm>
#include <exception>
#include <utility>

namespace cled::judge {
namespace {

bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r'; }

// Hardly a tokeniser joins two words.
std::size_t least_tokens_in(std::string_view piece) {
  std::size_t words = 1;
  for (std::size_t at = 2; at < piece.size(); ++at)
    words += piece[at - 1] == ' ' && !is_space(piece[at]) && !is_space(piece[at - 2]) ? 1 : 0;
  return words;
}

}  // namespace

Reading::Reading(const Format& format, const Question& question, const Checking& checking,
                 bool streamed, std::unique_ptr<Seam> seam)
    : format_(format),
      streamed_(streamed),
      seam_(std::move(seam)),
      answer_(question, checking, streamed),
      framer_(format.framing) {
  if (seam_) answer_.begin_with(seam_->shown().sound());
}

std::optional<Event> Reading::read(const Frame& frame, std::string& raw) {
  Event event;
  event.last = streamed_ && frame.data.starts_with("[DONE]");
  if (event.last) return event;
  try {
    const records::JsonDocument document(streamed_ ? frame.data : frame.raw);
    const Json error = document.root()["error"];
    if (frame.is_error || error.is_object() || !error.text().empty()) {
      event.failure = failure_in(document.root());
    } else {
      (streamed_ ? format_.read_event : format_.read_whole)(document.root(), event);
      event.last |= !streamed_ && event.failure == Failure::kNone;
      if (const auto edited = edit ? edit(document.root()) : std::nullopt)
        raw = streamed_ && !edited->empty() ? server_event("", *edited) : *edited;
    }
  } catch (const Error&) {
    if (!frame.is_error) return std::nullopt;
    event.failure = Failure::kOfServer;
  }
  return event;
}

void Reading::count(const Text& text, std::size_t added_bytes, const Event& event) {
  const bool reasons = text.place.part == Part::kReasoning;
  Progress::Size& size = reasons ? progress_.reasoning : progress_.content;
  const std::string_view piece = event.words.back().text;
  const std::size_t tokens =
      least_tokens_in(piece.substr(piece.size() - std::min(piece.size(), added_bytes)));
  size.tokens += tokens;
  // A server holds back part of a character, so wide ones hide tokens.
  wide_bytes_ += std::ranges::count_if(piece, [](char byte) { return (byte & 0x80) != 0; });
  batched_ |= tokens > 1;
  progress_.tokens_in_doubt = batched_ || wide_bytes_ * 20 > answer_.bytes();
  // Some servers count along.
  const std::size_t others = (reasons ? progress_.content : progress_.reasoning).tokens;
  if (event.usage.answer > others) {
    size.tokens = *event.usage.answer - others;
    progress_.tokens_in_doubt = false;
  }
}

void Reading::judge(Event event, Held& frame) {
  if (event.repeats && heard_) {
    event.words.clear();
    event.calls.clear();
  }
  heard_ |= !event.calls.empty() ||
            std::ranges::any_of(event.words, [](const auto& words) { return !words.text.empty(); });
  if (seam_) seam_->apply(event);
  const std::size_t before = answer_.bytes();
  answer_.take(event);
  if (!streamed_) return;

  const Text* text = answer_.latest();
  if (answer_.bytes() > before && !event.words.empty() && !event.words.back().text.empty()) {
    frame.kind = Held::Kind::kWords;
    frame.text = text;
    frame.text_bytes = text->bytes;
    frame.answer_bytes = answer_.bytes();
    frame.starts_with_space = is_space(event.words.back().text.front());
    frame.ends_in_a_word = std::string_view(" \t\r\n.!?:").find(event.words.back().text.back()) ==
                           std::string_view::npos;
    count(*text, answer_.bytes() - before, event);
  }
  if (!event.calls.empty()) frame.kind = Held::Kind::kCall;
  if (settled() || answer_.all_choices_finished()) frame.kind = Held::Kind::kEnding;
  for (const auto& [part, size] : {std::pair(Part::kContent, &progress_.content),
                                   std::pair(Part::kReasoning, &progress_.reasoning)}) {
    if (const Text* grown = answer_.text(part)) size->bytes = grown->bytes;
  }
  progress_.has_events = true;
  progress_.reasons |=
      progress_.reasoning.bytes > 0 || std::ranges::any_of(event.choices, &Event::Choice::reasons);
  progress_.past_words |= frame.kind > Held::Kind::kWords ||
                          std::ranges::any_of(event.choices, &Event::Choice::has_other);
  if (seam_) frame.joined = std::make_unique<Event>(std::move(event));
}

void Reading::hold(Held frame) {
  frame.progress = progress_;
  held_bytes_ += frame.raw.size();
  held_.push_back(std::move(frame));
}

void Reading::pass(const Frame& frame) {
  Held held{std::string(frame.raw)};
  if (!settled() && (!frame.data.empty() || frame.is_error)) {
    held.has_event = true;
    ++events_;
    if (std::optional<Event> event = read(frame, held.raw)) {
      judge(std::move(*event), held);
    } else {
      answer_.lost_events = true;  // One bad event says nothing of the next.
    }
  }
  hold(std::move(held));
}

void Reading::feed(std::string_view bytes) {
  if (bytes.empty() || answer_.runaway()) return;
  if (!streamed_ || settled()) {
    if (held_.empty()) hold({});
    held_.back().raw += bytes;
    held_bytes_ += bytes.size();
    gave_up_ |= !streamed_ && held_bytes_ > kMaxReplyBytes;
    return;
  }
  framer_.feed(bytes);
  for (Frame frame; !answer_.runaway() && framer_.next(frame);) pass(frame);
  gave_up_ |= framer_.waiting_bytes() > kMaxReplyBytes;
  if (settled() && !answer_.runaway()) pass(framer_.rest());
}

bool Reading::finish() {
  if (settled() || answer_.runaway()) return true;
  if (!streamed_) {
    if (held_.empty()) hold({});
    std::optional<Event> event = read({held_.back().raw, {}}, held_.back().raw);
    held_bytes_ = held_.back().raw.size();
    gave_up_ = !event;
    if (event) judge(std::move(*event), held_.back());
    return true;
  }
  pass(framer_.rest());
  if (settled() || !answer_.recognised()) return true;
  if (answer_.all_choices_finished()) {
    pass({"", "[DONE]"});  // Some servers leave it out.
    return true;
  }
  // Half a frame would run into the error event.
  held_bytes_ -= held_.back().raw.size();
  held_.pop_back();
  answer_.complain(Complaint::kUnfinished);
  return false;
}

std::string Reading::take(std::size_t frames, Writer& writer) {
  std::string out;
  for (; frames > 0; --frames, held_.pop_front()) {
    Held& frame = held_.front();
    held_bytes_ -= frame.raw.size();
    taken_ = frame.progress;
    const std::string data = frame.has_event ? frame_of(frame.raw, format_.framing).data : "";
    if (!seam_) {
      if (!data.empty()) writer.follow(data);
      out = out.empty() ? std::move(frame.raw) : std::move(out) + frame.raw;
    } else if (frame.joined && frame.joined->failure != Failure::kNone) {
      out += writer.error({502, "upstream_broken", "the upstream failed: it sent an error"});
    } else if (frame.joined) {
      // It has been read before, unless it is the "[DONE]".
      const bool is_json = !data.empty() && !data.starts_with("[DONE]");
      out += writer.write(*frame.joined, is_json ? records::JsonDocument(data).root() : Json());
    }
  }
  return out;
}

std::size_t Reading::frames_before(const Text* text, std::size_t byte) const {
  const auto is_bad = [&](const Held& frame) {
    return frame.kind > Held::Kind::kWords || (frame.text == text && frame.text_bytes > byte);
  };
  return std::ranges::find_if(held_, is_bad) - held_.begin();
}

std::size_t Reading::frames_before_ending() const {
  return std::ranges::find(held_, Held::Kind::kEnding, &Held::kind) - held_.begin();
}

Shown Reading::shown() const {
  constexpr std::size_t kNextBytes = 256;
  Shown shown = seam_ ? seam_->shown() : Shown();
  if (const Text* content = answer_.text(Part::kContent)) {
    const std::string_view own = std::string_view(content->kept).substr(shown.sound().size());
    const std::size_t taken =
        std::max(taken_.content.bytes, shown.sound().size()) - shown.sound().size();
    // Text that was let go while in doubt is no context for judging another server.
    if (shown.sound_bytes == shown.content.size())
      shown.sound_bytes = std::min(
          shown.content.size() + taken,
          content->flag ? std::min(content->vouched(), content->flag->from) : content->bytes);
    shown.content += own.substr(0, taken);
    shown.next = own.substr(taken, kNextBytes);
  }
  if (const Text* reasoning = answer_.text(Part::kReasoning))
    shown.reasoning += reasoning->kept.substr(0, taken_.reasoning.bytes);
  shown.content_tokens += taken_.content.tokens;
  shown.reasoning_tokens += taken_.reasoning.tokens;
  if (!seam_ && answer_.usage.prompt > 0U) shown.prompt_tokens = answer_.usage.prompt;
  return shown;
}

}  // namespace cled::judge
