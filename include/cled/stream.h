#pragma once

#include <memory>
#include <string_view>

#include "cled/detector.h"

namespace cled {

namespace detail {
struct Standing;
}

// Checks one answer while it is being generated, in constant memory. The final report is the one
// that Detector::check gives for the whole text, wherever the chunks were cut. An alarm is never
// taken back, so the budget holds for the answer, however often one asks.
//
// A detector of the paper's features needs the whole text: its stream keeps the text, and raises
// no alarm before finish().
class Stream {
 public:
  // Keeps no reference to its arguments. Throws as Detector::threshold does.
  CLED_API explicit Stream(const Detector& detector, const CheckOptions& options = {});
  CLED_API Stream(Stream&&) noexcept;
  CLED_API Stream& operator=(Stream&&) noexcept;
  CLED_API ~Stream();

  // Takes any bytes, and gives the report so far, which stays valid until the next call. Throws
  // Error after finish().
  CLED_API const Report& feed(std::string_view chunk);

  // Adds what only the end can show, such as a blank answer. Throws Error if called twice.
  CLED_API const Report& finish(const Ending& ending = {});

  // For cled's own use.
  [[nodiscard]] const detail::Standing& standing() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cled
