#include "records/line_reader.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <utility>

#include "base/utf8.h"
#include "cled/error.h"

namespace cled::records {
namespace {

constexpr std::size_t kReadBytes = std::size_t{128} << 10;

}  // namespace

bool has_extension(std::string_view file, std::string_view lower_case_extension) {
  return file.size() >= lower_case_extension.size() &&
         std::equal(lower_case_extension.rbegin(), lower_case_extension.rend(), file.rbegin(),
                    [](char wanted, unsigned char c) { return wanted == std::tolower(c); });
}

void LineReader::GzipCloser::operator()(gzFile_s* file) const { gzclose(file); }

LineReader::LineReader(std::string file) : name_(std::move(file)) {
  if (has_extension(name_, ".gz")) {
    gzip_.reset(gzopen(name_.c_str(), "rb"));
    if (!gzip_) throw_file_error(name_, "open");
  } else if (name_ != kStandardInput) {
    file_ = open_file(name_, "rb");
  }
}

bool LineReader::read_more() {
  if (ended_) return false;
  const std::size_t used = pending_.size();
  pending_.resize(used + kReadBytes);
  ssize_t count = 0;
  if (gzip_) {
    count = gzread(gzip_.get(), &pending_[used], kReadBytes);
    int status = Z_OK;
    gzerror(gzip_.get(), &status);
    if (count <= 0 && status == Z_ERRNO) throw_file_error(name_, "read");
    if (count <= 0 && status != Z_OK) {
      throw Error(fmt::format("{}:{}: the gzip data is {} here; get a whole copy of the file",
                              name_, next_line_, status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
  } else {
    do {
      count = read(file_ ? fileno(file_.get()) : STDIN_FILENO, &pending_[used], kReadBytes);
    } while (count < 0 && errno == EINTR);
    if (count < 0) throw_file_error(name_, "read");
  }
  pending_.resize(used + static_cast<std::size_t>(count));
  ended_ = count == 0;
  return !ended_;
}

void LineReader::drop_byte_order_mark() {
  if (next_line_ == 1 && pending_.starts_with(kByteOrderMark))
    pending_.erase(0, kByteOrderMark.size());
}

bool LineReader::next(Block& block) {
  for (std::size_t searched = pending_.size(); read_more(); searched = pending_.size()) {
    const std::size_t line_end = pending_.find('\n', searched);
    if (std::min(line_end, pending_.size()) > kMaxLineBytes) {
      throw Error(fmt::format(
          "{}:{}: the line is longer than the limit of {} MiB, so the rest of the file was not "
          "read; put one text on each line",
          name_, next_line_, kMaxLineBytes >> 20));
    }
    if (line_end != std::string::npos) break;
  }
  drop_byte_order_mark();
  if (ended_ && next_line_ == 1 && pending_.find('\r') < pending_.size() - 1) {
    throw Error(
        fmt::format("{}:1: lines end in CR alone; save the file with LF or CRLF line ends", name_));
  }
  const std::size_t size = ended_ ? pending_.size() : pending_.rfind('\n') + 1;
  block.bytes = std::exchange(pending_, pending_.substr(size));
  block.bytes.resize(size);
  block.first_line = next_line_;
  for (std::size_t at = 0; (at = block.bytes.find('\n', at)) != std::string::npos; ++at)
    ++next_line_;
  return size > 0;
}

std::string LineReader::read_all() {
  while (read_more()) {
    if (pending_.size() > kMaxLineBytes) {
      throw Error(fmt::format(
          "{}: the text is longer than the limit of {} MiB; if it holds many texts, pass --lines "
          "or --jsonl",
          name_, kMaxLineBytes >> 20));
    }
  }
  drop_byte_order_mark();
  return std::move(pending_);
}

}  // namespace cled::records
