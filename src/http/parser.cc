#include "http/parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <limits>

namespace cled::serving {

class Incoming::Parser {
 public:
  virtual ~Parser() = default;
  virtual void parse(std::string& bytes, bool ended) = 0;
};

namespace {

namespace beast_http = boost::beast::http;

template <bool kIsRequest>
class BeastParser final : public Incoming::Parser, beast_http::basic_parser<kIsRequest> {
 public:
  BeastParser(Incoming& message, bool has_no_body) : message_(message) {
    this->header_limit(kMaxHeadBytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(has_no_body);
  }

  void parse(std::string& bytes, bool ended) override {
    using State = Incoming::State;
    Code code;
    std::size_t used = 0;
    while (!code && used < bytes.size() && !this->is_done())
      used += this->put(boost::asio::buffer(bytes) + used, code);
    bytes.erase(0, used);
    if (this->is_header_done()) message_.state = State::kBody;
    if (code == beast_http::error::header_limit || (code && bytes.size() > kMaxHeadBytes)) {
      message_.state = State::kHeadTooLarge;
    } else if (code && code != beast_http::error::need_more) {
      message_.state = State::kMalformed;
    } else if (this->is_done() || (ended && this->is_header_done() && this->need_eof())) {
      message_.state = State::kDone;
    } else if (ended) {
      message_.state = State::kCutOff;
    }
    message_.keeps_alive = this->is_header_done() && this->keep_alive();
  }

 private:
  using Code = boost::beast::error_code;
  using View = boost::beast::string_view;

  void on_request_impl(beast_http::verb, View method, View target, int version, Code&) override {
    message_.head.method = method;
    message_.head.target = target;
    message_.head.is_http_1_0 = version == 10;
  }
  void on_response_impl(int status, View reason, int, Code& code) override {
    if (status < 100) code = beast_http::error::bad_status;
    message_.head.status = status;
    message_.head.reason = reason;
  }
  void on_field_impl(beast_http::field, View name, View value, Code&) override {
    if (!this->is_header_done()) message_.head.headers.push_back({name, value});
  }
  void on_header_impl(Code&) override {
    message_.has_head = true;
    if (const auto length = this->content_length()) message_.length = *length;
  }
  std::size_t on_body_impl(View bytes, Code&) override {
    message_.body += bytes;
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, View bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, View, Code&) override {}
  void on_finish_impl(Code&) override {}

  Incoming& message_;
};

}  // namespace

Incoming::Incoming(Kind kind) {
  if (kind == Kind::kRequest) {
    parser_ = std::make_unique<BeastParser<true>>(*this, false);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(*this, kind == Kind::kResponseToHead);
  }
}

Incoming::~Incoming() = default;

void Incoming::parse(std::string& bytes, bool ended) {
  if (state < State::kDone) parser_->parse(bytes, ended);
}

}  // namespace cled::serving
