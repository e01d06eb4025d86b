#include <vector>

#include "fuzz/targets.h"
#include "judge/reading.h"
#include "wire/as_chat.h"

namespace cled::fuzz {
namespace {

std::vector<std::string> frames_of(std::string_view bytes, judge::Framing framing,
                                   std::size_t step) {
  judge::Framer framer(framing);
  std::string relayed;
  std::vector<std::string> data;
  const auto take = [&](const judge::Frame& frame) {
    relayed += frame.raw;
    if (!frame.data.empty()) data.push_back(frame.data);
  };
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    framer.feed(bytes.substr(at, step));
    for (judge::Frame frame; framer.next(frame);) take(frame);
  }
  take(framer.rest());
  require(relayed == bytes, "the frames add up to the input");
  return data;
}

std::string framed(const std::string& data, judge::Framing framing) {
  return framing == judge::Framing::kLines ? data : judge::server_event("", data);
}

// The first frame is the request, and the others are the reply, whole or in events. A stream is
// then given again, as the rest of its own first half.
void read_exchange(const judge::Format& format, const std::vector<std::string>& frames) {
  if (frames.empty() || !records::is_json(frames.front())) return;
  judge::read_json(frames.front(), [&](records::Json request) {
    const judge::Checking checking{Detector::builtin(), {}, {0.2}, 256};
    const judge::Question question = format.read_request(request);
    if (const auto chat = judge::as_chat_request(format, request))
      require(records::is_json(*chat), "a translated request is JSON");
    const auto read = [&](judge::Reading& reading) {
      for (std::size_t i = 1; i < frames.size(); ++i)
        reading.feed(question.streamed ? framed(frames[i], format.framing) : frames[i]);
      reading.finish();
      require(reading.answer().texts().size() <= judge::kMaxTexts, "a reply's texts are bounded");
    };
    for (const auto join : {judge::Join::kContinues, judge::Join::kFollows, judge::Join::kCalls}) {
      const auto writer = format.make_writer(question);
      judge::Reading first(format, question, checking, question.streamed);
      read(first);
      first.take(first.held().size() / 2, *writer);
      if (!question.streamed) return;
      judge::Reading second(format, question, checking, true,
                            std::make_unique<judge::Seam>(first.shown(), join));
      read(second);
      second.take(second.held().size(), *writer);
    }
  });
}

}  // namespace

void events(std::string_view bytes) {
  using namespace wire;
  for (const Framing framing : {Framing::kEvents, Framing::kLines}) {
    const auto frames = frames_of(bytes, framing, bytes.size());
    require(frames == frames_of(bytes, framing, 1 + bytes.size() % 7), "chunks change no frame");
    for (const Format* format : {&kChat, &kChatBatch, &kCompletions, &kResponses, &kMessages,
                                 &kOllamaChat, &kOllamaGenerate, &kLlamaCompletion}) {
      if (format->framing == framing) read_exchange(*format, frames);
    }
  }
}

}  // namespace cled::fuzz
