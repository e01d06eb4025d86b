#include "records/line_reader.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <utility>

#include "base/files.h"
#include "base/utf8.h"
#include "cled/error.h"

namespace cled::records {
namespace {

constexpr std::size_t kReadBytes = std::size_t{128} << 10;

ReadBytes bytes_of(const std::string& name) {
  const std::shared_ptr<std::FILE> file = name == kStandardInput ? nullptr : open_file(name, "rb");
  return [name, file](std::span<char> room) {
    ssize_t count = 0;
    do {
      count = read(file ? fileno(file.get()) : STDIN_FILENO, room.data(), room.size());
    } while (count < 0 && errno == EINTR);
    if (count < 0) throw_file_error(name, "read");
    return static_cast<std::size_t>(count);
  };
}

std::size_t line_ends_in(std::string_view bytes) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = bytes.find('\n', at)) != std::string::npos; ++at) ++count;
  return count;
}

}  // namespace

bool has_extension(std::string_view file, std::string_view lower_case_extension) {
  return file.size() >= lower_case_extension.size() &&
         std::equal(lower_case_extension.rbegin(), lower_case_extension.rend(), file.rbegin(),
                    [](char wanted, unsigned char c) { return wanted == std::tolower(c); });
}

LineReader::LineReader(std::string file, ReadBytes read, std::size_t first_line)
    : name_(std::move(file)),
      read_(read ? std::move(read) : bytes_of(name_)),
      next_line_(first_line) {}

std::size_t LineReader::read_stored(std::string& buffer) {
  const std::size_t used = buffer.size();
  buffer.resize(used + kReadBytes);
  const std::size_t count = read_(std::span(buffer).subspan(used));
  buffer.resize(used + count);
  bytes_read_ += count;
  return count;
}

void LineReader::start() {
  constexpr std::size_t kMagicBytes = 10;
  while (!ended_ && pending_.size() < kMagicBytes && pending_.find('\n') == std::string::npos)
    ended_ = read_stored(pending_) == 0;
  decoder_ = decoder_for(pending_);
  if (decoder_) {
    stored_ = std::exchange(pending_, {});
    ended_ = false;
    decode_more();
  }
  had_mark_ = pending_.starts_with(kByteOrderMark);
  if (had_mark_) pending_.erase(0, kByteOrderMark.size());
}

void LineReader::decode_more() {
  const std::size_t used = pending_.size();
  while (pending_.size() == used) {
    pending_.resize(used + kReadBytes);
    std::string_view in = stored_;
    std::span<char> out = std::span(pending_).subspan(used);
    const Decoder::Status status = decoder_->step(in, out);
    pending_.resize(pending_.size() - out.size());
    const bool moved = in.size() < stored_.size() || pending_.size() > used;
    stored_.erase(0, stored_.size() - in.size());
    const bool damaged = status == Decoder::Status::kDamaged;
    if (!damaged && (moved || read_stored(stored_) > 0)) continue;
    ended_ = true;
    if (status == Decoder::Status::kWhole) return;
    throw Error(fmt::format("{}:{}: the {} data is {} here; get a whole copy of the file", name_,
                            next_line_ + line_ends_in(pending_), decoder_->name(),
                            damaged ? "damaged" : "cut short"));
  }
}

bool LineReader::read_more() {
  if (ended_) return false;
  const std::size_t before = pending_.size();
  if (!std::exchange(started_, true)) {
    start();
    return !ended_ || !pending_.empty();
  }
  if (decoder_) {
    decode_more();
  } else {
    ended_ = read_stored(pending_) == 0;
  }
  return pending_.size() > before;
}

Block LineReader::take(std::size_t bytes) {
  Block block{std::exchange(pending_, pending_.substr(bytes)), next_line_};
  block.bytes.resize(bytes);
  next_line_ += line_ends_in(block.bytes);
  return block;
}

bool LineReader::next(Block& block) {
  for (std::size_t searched = 0;;) {
    const std::size_t line_end = pending_.find('\n', searched);
    if (std::min(line_end, pending_.size()) > kMaxLineBytes) {
      throw Error(fmt::format(
          "{}:{}: the line is longer than the limit of {} MiB, so the rest of the file was not "
          "read; put one text on each line",
          name_, next_line_, kMaxLineBytes >> 20));
    }
    searched = pending_.size();
    if (line_end != std::string::npos) {
      block = take(pending_.rfind('\n') + 1);
      return true;
    }
    if (!read_more()) break;
  }
  if (next_line_ == 1 && pending_.find('\r') < pending_.size() - 1) {
    throw Error(
        fmt::format("{}:1: lines end in CR alone; save the file with LF or CRLF line ends", name_));
  }
  block = take(pending_.size());
  return !block.bytes.empty();
}

std::string LineReader::read_all() {
  do {
    if (pending_.size() > kMaxLineBytes) {
      throw Error(fmt::format(
          "{}: the text is longer than the limit of {} MiB; if it holds many texts, pass --lines "
          "or --jsonl",
          name_, kMaxLineBytes >> 20));
    }
  } while (read_more());
  return std::move(pending_);
}

}  // namespace cled::records
