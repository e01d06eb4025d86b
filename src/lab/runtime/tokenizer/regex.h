#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

struct pcre2_real_code_8;

namespace cled::lab {

// PCRE2 with Unicode classes. Invalid bytes in a text match nothing. Threads may share one.
class Regex {
 public:
  explicit Regex(std::string_view pattern);  // Throws Error.

  [[nodiscard]] bool matches(std::string_view text) const;

  // Of every match; `with` may hold $1 and so on.
  [[nodiscard]] std::string replace(std::string_view text, std::string_view with) const;

  // Passes each match, and each stretch between two, to `visit`, in order.
  void split(std::string_view text, const std::function<void(std::string_view)>& visit) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

// Without the white space at its ends, as by Python's strip().
std::string_view trimmed(std::string_view text);

}  // namespace cled::lab
