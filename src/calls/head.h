#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cled::serving {

struct Header {
  std::string name;
  std::string value;
};

// The start line and headers of a request or a response. Names match in either letter case.
struct Head {
  std::string method;
  std::string target;
  unsigned status = 0;
  std::string reason;
  bool is_http_1_0 = false;
  std::vector<Header> headers;

  [[nodiscard]] std::string_view path() const;
  // Of the query, decoded. A malformed query is one parameter with no name.
  [[nodiscard]] std::vector<Header> parameters() const;
  // Empty if it is absent.
  [[nodiscard]] std::string_view get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void erase(std::string_view name);

  // Less the headers that concern one connection only.
  [[nodiscard]] Head forwarded() const;
  [[nodiscard]] std::string serialized() const;
};

Head response_head(unsigned status, std::string_view content_type);

// Whether `text` holds `word`, in either letter case.
bool mentions(std::string_view text, std::string_view word);

void append_chunk(std::string& out, std::string_view bytes, bool last);

}  // namespace cled::serving
