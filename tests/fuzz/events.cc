#include <vector>

#include "fuzz/targets.h"
#include "proxy/wire/framer.h"

namespace cled::fuzz {
namespace {

std::vector<std::string> frames_of(std::string_view bytes, proxy::Framing framing,
                                   std::size_t step) {
  proxy::Framer framer(framing);
  std::string relayed;
  std::vector<std::string> data;
  const auto take = [&](const proxy::Frame& frame) {
    relayed += frame.raw;
    if (!frame.data.empty()) data.push_back(frame.data);
  };
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    framer.feed(bytes.substr(at, step));
    for (proxy::Frame frame; framer.next(frame);) take(frame);
  }
  take(framer.rest());
  require(relayed == bytes, "the frames add up to the input");
  return data;
}

// The first frame is the request, and the others are the reply, whole or in events.
void read_exchange(const proxy::Format& format, const std::vector<std::string>& frames) {
  const proxy::Checking checking{Detector::builtin(), {}, 512};
  std::optional<proxy::Question> question;
  std::optional<proxy::Answer> answer;
  for (const std::string& frame : frames) {
    std::optional<records::JsonDocument> json;
    try {
      json.emplace(frame);
    } catch (const Error&) {
      continue;
    }
    if (!question) {
      answer.emplace(question.emplace(format.read_request(json->root())), checking);
    } else if (!answer->concluded()) {
      (question->streamed ? format.read_event : format.read_whole)(json->root(), *answer);
    }
  }
  if (!answer) return;
  answer->conclude();
  require(answer->texts().size() <= proxy::kMaxTexts, "a reply's texts are bounded");
}

}  // namespace

void events(std::string_view bytes) {
  using namespace proxy;
  for (const Framing framing : {Framing::kEvents, Framing::kLines}) {
    const auto frames = frames_of(bytes, framing, bytes.size());
    require(frames == frames_of(bytes, framing, 1 + bytes.size() % 7), "chunks change no frame");
    for (const Format* format :
         {&kChat, &kCompletions, &kResponses, &kMessages, &kOllamaChat, &kOllamaGenerate}) {
      if (format->framing == framing) read_exchange(*format, frames);
    }
  }
}

}  // namespace cled::fuzz
