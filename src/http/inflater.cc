#include "http/inflater.h"

#include <zlib.h>

#include <new>

#include "cled/error.h"

namespace cled::serving {

bool Inflater::undoes(std::string_view content_encoding) {
  return content_encoding == "gzip" || content_encoding == "deflate";
}

Inflater::Inflater() : stream_(std::make_unique<z_stream>()) {
  constexpr int kEitherHeader = 32;
  if (inflateInit2(stream_.get(), MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

std::string Inflater::next(std::string& compressed) {
  constexpr std::size_t kPieceBytes = 64 << 10;
  std::string piece(kPieceBytes, '\0');
  stream_->next_in = reinterpret_cast<Bytef*>(compressed.data());
  stream_->avail_in = static_cast<uInt>(compressed.size());
  stream_->next_out = reinterpret_cast<Bytef*>(piece.data());
  stream_->avail_out = kPieceBytes;
  int status = Z_OK;
  // A gzip body may be a series of members.
  while ((status = inflate(stream_.get(), Z_SYNC_FLUSH)) == Z_STREAM_END)
    inflateReset(stream_.get());
  if (status != Z_OK && status != Z_BUF_ERROR) throw Error("its compressed body is damaged");
  compressed.erase(0, compressed.size() - stream_->avail_in);
  piece.resize(kPieceBytes - stream_->avail_out);
  return piece;
}

}  // namespace cled::serving
