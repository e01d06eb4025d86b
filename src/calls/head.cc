#include "calls/head.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/url/parse_query.hpp>
#include <set>

namespace cled::serving {

using boost::beast::iequals;

std::string_view Head::path() const { return std::string_view(target).substr(0, target.find('?')); }

std::vector<Header> Head::parameters() const {
  if (path().size() == target.size()) return {};
  const std::string_view query = std::string_view(target).substr(path().size() + 1);
  const auto parsed = boost::urls::parse_query(query);
  if (!parsed) return {{"", std::string(query)}};
  std::vector<Header> all;
  for (const auto& parameter : *parsed)
    all.push_back({parameter.key.decode(), parameter.value.decode()});
  return all;
}

std::string_view Head::get(std::string_view name) const {
  for (const Header& header : headers)
    if (iequals(header.name, name)) return header.value;
  return {};
}

void Head::set(std::string_view name, std::string_view value) {
  Header header{std::string(name), std::string(value)};
  erase(name);
  headers.push_back(std::move(header));
}

void Head::erase(std::string_view name) {
  std::erase_if(headers, [name](const Header& header) { return iequals(header.name, name); });
}

Head Head::forwarded() const {
  static const std::set<std::string_view, boost::beast::iless> kLocal = {
      "Connection",       "Expect", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
      "Proxy-Connection", "TE",     "Trailer",    "Transfer-Encoding",  "Upgrade"};
  const boost::beast::http::token_list listed(get("Connection"));
  const std::set<std::string_view, boost::beast::iless> named(listed.begin(), listed.end());
  Head head = *this;
  std::erase_if(head.headers, [&](const Header& header) {
    return kLocal.contains(header.name) || named.contains(header.name);
  });
  return head;
}

std::string Head::serialized() const {
  std::string out = status == 0 ? fmt::format("{} {} HTTP/1.1\r\n", method, target)
                                : fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
  for (const Header& header : headers)
    out.append(header.name).append(": ").append(header.value).append("\r\n");
  return out += "\r\n";
}

Head response_head(unsigned status, std::string_view content_type) {
  Head head;
  head.status = status;
  head.reason = obsolete_reason(boost::beast::http::int_to_status(status));
  head.set("Content-Type", content_type);
  head.set("X-Content-Type-Options", "nosniff");
  return head;
}

bool mentions(std::string_view text, std::string_view word) {
  for (; text.size() >= word.size(); text.remove_prefix(1))
    if (iequals(text.substr(0, word.size()), word)) return true;
  return false;
}

void append_chunk(std::string& out, std::string_view bytes, bool last) {
  if (!bytes.empty()) out.append(fmt::format("{:x}\r\n", bytes.size())).append(bytes) += "\r\n";
  if (last) out += "0\r\n\r\n";
}

}  // namespace cled::serving
