#include "lab/report/gnuplot.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/files.h"
#include "cled/error.h"

namespace cled::lab::report {
namespace {

// Has no name, so nothing is left behind; a child process reaches it by its descriptor.
struct Scratch {
  Scratch() : file(std::tmpfile()) {
    if (!file) throw_file_error("a temporary file", "write");
    path = fmt::format("/dev/fd/{}", fileno(file.get()));
  }

  File file;
  std::string path;
};

}  // namespace

std::string run_gnuplot(std::string_view script) {
  constexpr std::size_t kMaxFigureBytes = std::size_t{64} << 20;
  const Scratch input;
  const Scratch figure;
  const Scratch messages;
  if (std::fwrite(script.data(), 1, script.size(), input.file.get()) != script.size() ||
      std::fflush(input.file.get()) != 0) {
    throw_file_error("a temporary file", "write");
  }
  const std::string command =
      fmt::format("gnuplot --default-settings {} >{} 2>{}", input.path, figure.path, messages.path);
  if (std::system(command.c_str()) != 0) {
    throw Error(
        fmt::format("gnuplot, which draws the figures, failed; install version 5.2 or later "
                    "(Debian: gnuplot-nox). It said: {}",
                    read_file_start(messages.path, 400)));
  }
  return read_file(figure.path, kMaxFigureBytes);
}

}  // namespace cled::lab::report
