#include "records/writer.h"

#include <zlib.h>

#include <new>

#include "records/line_reader.h"

namespace cled::records {
namespace {

// A gzip file may be a series of these.
std::string gzip_member(std::string& bytes) {
  constexpr int kGzipHeader = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + kGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string member(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = static_cast<uInt>(member.size());
  deflate(&stream, Z_FINISH);
  member.resize(stream.total_out);
  deflateEnd(&stream);
  return member;
}

}  // namespace

LineWriter::LineWriter(const std::filesystem::path& file)
    : file_(file), compressed_(has_extension(file.string(), ".gz")) {}

void LineWriter::write(std::string_view line) {
  append(line);
  pending_ += '\n';
}

void LineWriter::append(std::string_view bytes) {
  constexpr std::size_t kBlockBytes = std::size_t{4} << 20;
  if (pending_.size() >= kBlockBytes) flush();
  pending_ += bytes;
}

void LineWriter::flush() {
  file_.write(compressed_ ? gzip_member(pending_) : pending_);
  pending_.clear();
}

void LineWriter::commit() {
  flush();
  file_.commit();
}

}  // namespace cled::records
