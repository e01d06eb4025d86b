#include "records/decoder.h"

#include <bzlib.h>
#include <iconv.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <cstdint>
#include <new>

namespace cled::records {
namespace {

using Status = Decoder::Status;
using namespace std::string_view_literals;

// zlib, liblzma and libbz2 share one shape of stream. A file may be a series of such streams, with
// zero bytes between and after them.
template <typename Stream>
class SeriesDecoder : public Decoder {
 public:
  Status step(std::string_view& in, std::span<char>& out) final {
    if (!open_) {
      in.remove_prefix(std::min(in.size(), in.find_first_not_of('\0')));
      if (in.empty()) return Status::kWhole;
      stream_ = {};
      if (!begin(stream_)) throw std::bad_alloc();
      open_ = true;
    }
    stream_.next_in = reinterpret_cast<decltype(stream_.next_in)>(const_cast<char*>(in.data()));
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<decltype(stream_.next_out)>(out.data());
    stream_.avail_out = out.size();
    const Status status = advance(stream_);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status == Status::kWhole) close();
    return status;
  }

  ~SeriesDecoder() override { close(); }

 protected:
  explicit SeriesDecoder(void (*end)(Stream&)) : end_(end) {}

  static Status status_of(bool ended, bool fine) {
    return ended ? Status::kWhole : fine ? Status::kWithin : Status::kDamaged;
  }

 private:
  virtual bool begin(Stream& stream) = 0;
  virtual Status advance(Stream& stream) = 0;

  void close() {
    if (open_) end_(stream_);
    open_ = false;
  }

  void (*end_)(Stream&);
  Stream stream_{};
  bool open_ = false;
};

class GzipDecoder final : public SeriesDecoder<z_stream> {
 public:
  GzipDecoder() : SeriesDecoder([](z_stream& stream) { inflateEnd(&stream); }) {}
  [[nodiscard]] std::string_view name() const override { return "gzip"; }

 private:
  bool begin(z_stream& stream) override {
    constexpr int kGzipHeader = 16;
    return inflateInit2(&stream, MAX_WBITS + kGzipHeader) == Z_OK;
  }
  Status advance(z_stream& stream) override {
    const int code = inflate(&stream, Z_NO_FLUSH);
    return status_of(code == Z_STREAM_END, code == Z_OK || code == Z_BUF_ERROR);
  }
};

class XzDecoder final : public SeriesDecoder<lzma_stream> {
 public:
  XzDecoder() : SeriesDecoder([](lzma_stream& stream) { lzma_end(&stream); }) {}
  [[nodiscard]] std::string_view name() const override { return "xz"; }

 private:
  bool begin(lzma_stream& stream) override {
    constexpr std::uint64_t kMostMemory = 256 << 20;  // `xz -9` needs 65 MiB.
    return lzma_stream_decoder(&stream, kMostMemory, 0) == LZMA_OK;
  }
  Status advance(lzma_stream& stream) override {
    const lzma_ret code = lzma_code(&stream, LZMA_RUN);
    return status_of(code == LZMA_STREAM_END, code == LZMA_OK || code == LZMA_BUF_ERROR);
  }
};

class Bzip2Decoder final : public SeriesDecoder<bz_stream> {
 public:
  Bzip2Decoder() : SeriesDecoder([](bz_stream& stream) { BZ2_bzDecompressEnd(&stream); }) {}
  [[nodiscard]] std::string_view name() const override { return "bzip2"; }

 private:
  bool begin(bz_stream& stream) override { return BZ2_bzDecompressInit(&stream, 0, 0) == BZ_OK; }
  Status advance(bz_stream& stream) override {
    const int code = BZ2_bzDecompress(&stream);
    return status_of(code == BZ_STREAM_END, code == BZ_OK);
  }
};

class ZstdDecoder final : public Decoder {
 public:
  Status step(std::string_view& in, std::span<char>& out) override {
    if (!context_) throw std::bad_alloc();
    if (in.empty() && status_ == Status::kWhole) return status_;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t code = ZSTD_decompressStream(context_.get(), &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    if (ZSTD_isError(code) != 0) return Status::kDamaged;
    return status_ = code == 0 ? Status::kWhole : Status::kWithin;
  }
  [[nodiscard]] std::string_view name() const override { return "Zstandard"; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  Status status_ = Status::kWithin;
};

class Utf16Decoder final : public Decoder {
 public:
  Status step(std::string_view& in, std::span<char>& out) override {
    if (in.empty()) return Status::kWhole;
    char* from = const_cast<char*>(in.data());
    char* to = out.data();
    std::size_t unread = in.size();
    std::size_t room = out.size();
    const bool stopped = iconv(converter_.get(), &from, &unread, &to, &room) == SIZE_MAX;
    in.remove_prefix(in.size() - unread);
    out = out.last(room);
    if (!stopped) return Status::kWhole;
    return errno == EINVAL || errno == E2BIG ? Status::kWithin : Status::kDamaged;
  }
  [[nodiscard]] std::string_view name() const override { return "UTF-16"; }

 private:
  std::unique_ptr<void, decltype(&iconv_close)> converter_{iconv_open("UTF-8", "UTF-16"),
                                                           iconv_close};
};

}  // namespace

std::unique_ptr<Decoder> decoder_for(std::string_view start) {
  if (start.starts_with("\x1f\x8b\x08")) return std::make_unique<GzipDecoder>();
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("P*M\x18"))
    return std::make_unique<ZstdDecoder>();
  if (start.starts_with("\xfd\x37zXZ\0"sv)) return std::make_unique<XzDecoder>();
  if (start.starts_with("BZh") && start.size() >= 10 &&
      (start.substr(4).starts_with("1AY&SY") || start.substr(4).starts_with("\x17rE8P\x90"))) {
    return std::make_unique<Bzip2Decoder>();
  }
  // Garbled text may start with the mark too, so a Latin letter or the like must follow.
  if (start.size() >= 4 && ((start.starts_with("\xff\xfe") && start[2] != 0 && start[3] == 0) ||
                            (start.starts_with("\xfe\xff") && start[2] == 0 && start[3] != 0))) {
    return std::make_unique<Utf16Decoder>();
  }
  return nullptr;
}

}  // namespace cled::records
