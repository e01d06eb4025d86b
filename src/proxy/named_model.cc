#include "proxy/named_model.h"

#include <boost/beast/http/rfc7230.hpp>
#include <boost/url/pct_string_view.hpp>

#include "base/utf8.h"
#include "http/inflater.h"
#include "http/parser.h"
#include "records/json_document.h"

namespace cled::serving {
namespace {

// Of a header like `form-data; name="model"`.
std::string parameter_of(std::string_view header, std::string_view name) {
  header = header.substr(0, header.find('\r'));
  header.remove_prefix(std::min(header.size(), header.find(';')));
  for (const auto& [key, value] : boost::beast::http::param_list(header))
    if (boost::beast::iequals(key, name)) return value;
  return {};
}

std::optional<std::string> model_in_form(std::string_view type, std::string_view body) {
  const std::string mark = "--" + parameter_of(type, "boundary");
  std::size_t at = body.find(mark);
  if (mark.size() == 2 || at == std::string_view::npos) return std::nullopt;
  for (std::size_t end = 0; (end = body.find("\r\n" + mark, at)) != std::string_view::npos;
       at = end + 2) {
    const std::string_view part = body.substr(at, end - at);
    const std::string_view head = part.substr(0, part.find("\r\n\r\n"));
    for (std::size_t line = head.find('\n'); line != std::string_view::npos;
         line = head.find('\n', line + 1)) {
      if (head.size() < part.size() && parameter_of(head.substr(line), "name") == "model")
        return std::string(part.substr(head.size() + 4));
    }
  }
  return "";
}

std::optional<std::string> model_in_body(const Head& request, std::string_view body) {
  std::string inflated;
  if (Inflater::undoes(request.get("Content-Encoding"))) {
    Inflater inflater;
    std::string compressed(body);
    for (std::string piece; !(piece = inflater.next(compressed)).empty(); inflated += piece)
      if (inflated.size() > kMaxRequestBytes) return std::nullopt;
    body = inflated;
  }
  const std::string_view type = request.get("Content-Type");
  if (mentions(type, "multipart/")) return model_in_form(type, body);
  const records::JsonDocument document(without_byte_order_mark(body));
  const records::Json root = document.root();
  return std::string((root["model"].present() ? root : root["session"])["model"].text());
}

}  // namespace

// Uploads may be of any size, and belong to no model.
bool may_name_a_model(const Head& request) {
  const std::string_view path = request.path();
  return request.method == "POST" && !path.ends_with("/files") && !path.ends_with("/parts") &&
         path.find("/api/blobs/") == std::string_view::npos;
}

std::optional<std::string> model_named_by(const Head& request, std::string_view body) {
  constexpr std::string_view kModels = "/v1/models/";
  for (const Header& parameter : request.parameters()) {
    if (parameter.name.empty() && mentions(parameter.value, "model=")) return std::nullopt;
    if (parameter.name == "model") return parameter.value;
  }
  try {
    if (request.path().starts_with(kModels))
      return boost::urls::pct_string_view(request.path().substr(kModels.size())).decode();
    return may_name_a_model(request) && !body.empty() ? model_in_body(request, body) : "";
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace cled::serving
