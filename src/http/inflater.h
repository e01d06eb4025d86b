#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

namespace cled::serving {

// Undoes gzip or deflate a little at a time, so that a bomb meets the limits of any other body.
class Inflater {
 public:
  static bool undoes(std::string_view content_encoding);

  Inflater();
  ~Inflater();

  // Takes from the front of `compressed`. Empty if it needs more. Throws Error for damaged data.
  std::string next(std::string& compressed);

 private:
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace cled::serving
