#include "cled/stream.h"

#include <mutex>

#include "arguments.h"
#include "text.h"

namespace cled::python {
namespace {

// Without the GIL, only the mutex keeps two threads that misuse one from crashing.
class IndexedStream {
 public:
  IndexedStream(const Detector& detector, nb::handle prompt, const GivenBudget& budget,
                GivenThreshold threshold, std::string_view channel)
      : stream_(detector, {sensitivity_of(budget, threshold),
                           Text::optional(prompt, "the prompt").bytes(), channel_of(channel)}) {}

  Report feed(nb::handle given) {
    const Text chunk(given, "the chunk");
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    positions_.append(chunk);
    bytes_ += chunk.bytes().size();
    return with_indices(stream_.feed(chunk.bytes()), positions_);
  }

  Report finish(GivenTokens tokens, GivenReason reason) {
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    return with_indices(stream_.finish(ending_of(tokens, reason)), positions_);
  }

  // For a fault that has left no text.
  Report fail(const std::string& kind) {
    const std::lock_guard lock(mutex_);
    return with_indices({Verdict::kCorrupted, 1, {{kind, bytes_, bytes_}}, true, bytes_},
                        positions_);
  }

 private:
  std::mutex mutex_;
  Stream stream_;
  Positions positions_;
  std::size_t bytes_ = 0;
};

}  // namespace

void define_stream(nb::module_& module) {
  nb::class_<IndexedStream>(module, "Stream")
      .def(nb::init<const Detector&, nb::handle, const GivenBudget&, GivenThreshold,
                    std::string_view>(),
           "detector"_a, "prompt"_a.none(), "budget"_a.none(), "threshold"_a.none(), "channel"_a)
      .def("feed", &IndexedStream::feed, "chunk"_a.none())
      .def("fail", &IndexedStream::fail, "kind"_a)
      .def("finish", &IndexedStream::finish, "tokens"_a.none(), "finish_reason"_a.none());
}

}  // namespace cled::python
