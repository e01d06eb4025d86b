#include "lab/report/gnuplot.h"

#include <fmt/core.h>

#include <array>

#include "base/files.h"
#include "cled/error.h"

namespace cled::lab::report {

std::string run_gnuplot(std::string_view script) {
  const File file(std::tmpfile());
  if (!file || std::fwrite(script.data(), 1, script.size(), file.get()) != script.size() ||
      std::fflush(file.get()) != 0) {
    throw_file_error("a temporary file", "write");
  }
  std::FILE* pipe = popen(
      fmt::format("gnuplot --default-settings /dev/fd/{} 2>&1", fileno(file.get())).c_str(), "r");
  if (pipe == nullptr) throw_file_error("gnuplot", "run");
  std::string output;
  std::array<char, 4096> buffer{};
  while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), pipe))
    output.append(buffer.data(), size);
  if (pclose(pipe) != 0) {
    throw Error(
        fmt::format("gnuplot, which draws the figures, failed; install version 5.2 or later "
                    "(Debian: gnuplot-nox). It said: {}",
                    output.substr(output.size() - std::min<std::size_t>(output.size(), 200))));
  }
  return output;
}

}  // namespace cled::lab::report
