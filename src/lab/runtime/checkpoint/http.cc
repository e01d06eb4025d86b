#include "lab/runtime/checkpoint/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <memory>

#include "cled/error.h"

namespace cled::lab {
namespace {

class Transfer {
 public:
  explicit Transfer(const Request& request) : url_(request.url) {
    if (!handle_) throw Error("libcurl did not start");
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_USERAGENT, "cled-lab");
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 300L);  // A mirror may first have to fetch the file itself.
    if (!request.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    for (const char* name :
         {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {  // The last wins.
      if (const std::string file = environment(name); !file.empty())
        set(CURLOPT_CAINFO, file.c_str());
    }
    if (const std::string folder = environment("SSL_CERT_DIR"); !folder.empty())
      set(CURLOPT_CAPATH, folder.c_str());
  }

  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  void perform() {
    const CURLcode code = curl_easy_perform(handle_.get());
    if (failure) std::rethrow_exception(failure);
    if (code != CURLE_OK) {
      throw Error(
          fmt::format("{}: the download failed: {}; check the network, HF_ENDPOINT and the CA "
                      "variables, and run again to go on from there",
                      url_, error_[0] != '\0' ? error_.data() : curl_easy_strerror(code)));
    }
  }

  [[nodiscard]] CURL* handle() const { return handle_.get(); }

  std::exception_ptr failure;  // Of a callback; it may not cross libcurl's frames.

 private:
  std::string url_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

Response http_head(const Request& request) {
  Transfer transfer(request);
  transfer.set(CURLOPT_NOBODY, 1L);
  transfer.perform();

  Response response;
  curl_off_t size = 0;
  long redirects = 0;
  curl_easy_getinfo(transfer.handle(), CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(transfer.handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
  curl_easy_getinfo(transfer.handle(), CURLINFO_REDIRECT_COUNT, &redirects);
  response.size = size > 0 ? static_cast<std::uint64_t>(size) : 0;
  for (int hop = 0; hop <= redirects; ++hop) {
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(transfer.handle(), CURLH_HEADER, hop, header)) !=
         nullptr;) {
      std::string name = header->name;
      for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
      response.headers.emplace(name, header->value);
    }
  }
  return response;
}

void http_get(const Request& request, std::uint64_t offset,
              const std::function<void(std::string_view)>& receive) {
  Transfer transfer(request);
  std::uint64_t repeated = offset;  // A server that ignores the range starts from the beginning.
  auto deliver = [&](std::string_view bytes) {
    try {
      long status = 0;
      curl_easy_getinfo(transfer.handle(), CURLINFO_RESPONSE_CODE, &status);
      const std::size_t skipped =
          status == 206 ? 0 : std::min<std::uint64_t>(repeated, bytes.size());
      repeated -= skipped;
      receive(bytes.substr(skipped));
      return bytes.size();
    } catch (...) {
      transfer.failure = std::current_exception();
      return std::size_t{0};
    }
  };
  if (offset > 0) transfer.set(CURLOPT_RANGE, fmt::format("{}-", offset).c_str());
  transfer.set(CURLOPT_FAILONERROR, 1L);
  transfer.set(CURLOPT_WRITEDATA, &deliver);
  transfer.set(
      CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* target) {
        return (*static_cast<decltype(deliver)*>(target))({bytes, size});
      });
  transfer.perform();
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace cled::lab
