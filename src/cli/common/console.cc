#include "cli/common/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "base/files.h"
#include "base/utf8.h"

namespace cled::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::string_view program_name;
// The thread that opens the next file prints notes while another prints results.
std::atomic<bool> progress_on_screen = false;

void clear_progress() {
  if (progress_on_screen.exchange(false)) std::fputs("\r\x1b[K", stderr);
}

bool is_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

class ProgressDisplay {
 public:
  void operator()(std::string_view stage, std::uint64_t done, std::uint64_t total) {
    const Clock::time_point now = Clock::now();
    if (stage != stage_ || done < done_at_start_) {
      stage_ = stage;
      stage_start_ = now;
      done_at_start_ = done;
    }
    if (now < next_update_) return;
    next_update_ = now + std::chrono::milliseconds(in_place_ ? 200 : 15'000);

    std::string line = fmt::format("{}: {}", printable(stage, 48), done);
    if (total > 0) line += fmt::format(" of {}", total);
    if (total > done && done > done_at_start_) {
      const double each = std::chrono::duration<double>(now - stage_start_).count() /
                          static_cast<double>(done - done_at_start_);
      line += fmt::format(", {} left", duration_text(each * static_cast<double>(total - done)));
    }
    clear_progress();
    std::fputs((in_place_ ? line : line + '\n').c_str(), stderr);
    progress_on_screen = in_place_;
  }

 private:
  bool in_place_ = is_terminal(STDERR_FILENO);
  Clock::time_point next_update_ = Clock::now() + std::chrono::seconds(1);
  std::string stage_;
  Clock::time_point stage_start_;
  std::uint64_t done_at_start_ = 0;
};

}  // namespace

int run_program(std::string_view name, const std::function<int()>& body) noexcept {
  program_name = name;
  std::signal(SIGXFSZ, SIG_IGN);  // A file-size limit then reads as a full disk.
  int status = kExitError;
  try {
    status = body();
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  clear_progress();
  return status;
}

std::string printable(std::string_view text, std::size_t max_characters) {
  std::string shown;
  for (std::size_t at = 0, characters = 0; at < text.size(); ++characters) {
    if (characters == max_characters) return shown + "\u2026";
    const CodePoint point = decode_utf8(text, at);
    if (point.code == '\n') {
      shown += "\\n";
    } else if (point.code == '\t') {
      shown += "\\t";
    } else if (!point.valid() || point.code < 0x20 || point.code == 0x7F) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[at]));
    } else if (changes_layout(point.code)) {
      shown += fmt::format("\\u{:04x}", static_cast<unsigned>(point.code));
    } else {
      shown += text.substr(at, point.size);
    }
    at += point.size;
  }
  return shown;
}

void print(std::string_view text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_file_error("standard output", "write");
  }
}

void print_note(std::string_view message) {
  clear_progress();
  std::fputs((printable(message) + '\n').c_str(), stderr);
}

void print_warning(std::string_view message) {
  print_note(fmt::format("{}: warning: {}", program_name, message));
}

void print_error(std::string_view message) {
  print_note(fmt::format("{}: {}", program_name, message));
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

bool output_has_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return is_terminal(STDOUT_FILENO) && (no_colour == nullptr || *no_colour == '\0');
}

Progress progress_display() { return ProgressDisplay(); }

std::string duration_text(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  if (seconds < 5400) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace cled::cli
