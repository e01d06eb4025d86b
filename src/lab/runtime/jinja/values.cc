#include "lab/runtime/jinja/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <utility>

#include "base/utf8.h"
#include "cled/error.h"
#include "lab/runtime/tokenizer/regex.h"

namespace cled::lab::jinja {
namespace {

constexpr const char* kNamespaceMark = "<namespace>";

[[noreturn]] void refuse_unknown(std::string_view what, std::string_view name) {
  throw Error(fmt::format("the {} \"{:.40}\" is not supported", what, name));
}

// Within 32 bits, so that no sum or product of two overflows.
std::int64_t integer_of(const Value& value) {
  // A literal past 64 bits is a double, which no integer can hold.
  if (!(std::abs(value.get<double>()) <= INT32_MAX)) throw Error("a number is too large");
  return value.get<std::int64_t>();
}

const std::string& string_of(const Value& value) { return value.get_ref<const std::string&>(); }

std::string joined(const Value& items, const std::string& separator) {
  std::string text;
  for (std::size_t i = 0; i < items.size(); ++i) {
    text += (i > 0 ? separator : "") + as_text(items[i]);
    if (text.size() > kMaxTextBytes) throw Error("a text grows too long");
  }
  return text;
}

Value split_at(const std::string& text, const std::string& separator) {
  if (separator.empty()) throw Error("a separator is empty");
  Value parts = Value::array();
  std::size_t at = 0;
  for (std::size_t end = 0; (end = text.find(separator, at)) != std::string::npos;
       at = end + separator.size())
    parts.push_back(text.substr(at, end - at));
  parts.push_back(text.substr(at));
  return parts;
}

bool contains(const Value& whole, const Value& part) {
  if (whole.is_string()) return string_of(whole).find(string_of(part)) != std::string::npos;
  const Value items = items_of(whole);
  return std::find(items.begin(), items.end(), part) != items.end();
}

// A campaign must give the same answers on any day. Llama 3.1's template has this date too.
std::string fixed_date(const std::string& format) {
  std::tm date{};
  date.tm_year = 2024 - 1900;
  date.tm_mon = 6;
  date.tm_mday = 26;
  date.tm_wday = 5;
  date.tm_yday = 207;
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format.c_str(), &date)};
}

// selectattr(KEY, TEST, ARGUMENT...) or its opposite.
Value selected_by(const Value& value, const Value& arguments, bool wanted) {
  Value kept = Value::array();
  const Value rest = slice_of(arguments, 2, nullptr, nullptr);
  for (const Value& item : items_of(value)) {
    const Value member = member_of(item, arguments.at(0));
    const bool passes =
        arguments.size() > 1 ? passes_test(member, string_of(arguments[1]), rest) : is_true(member);
    if (passes == wanted) kept.push_back(item);
  }
  return kept;
}

std::string stripped(const std::string& text, std::string_view method, const Value& arguments) {
  const auto is_stripped = [&](std::string_view character) {
    return arguments.empty() ? trimmed(character).empty()
                             : string_of(arguments[0]).find(character) != std::string::npos;
  };
  const Value characters = items_of(text);
  std::size_t first = 0;
  std::size_t end = characters.size();
  while (method != "rstrip" && first < end && is_stripped(string_of(characters[first]))) ++first;
  while (method != "lstrip" && first < end && is_stripped(string_of(characters[end - 1]))) --end;
  return joined(slice_of(characters, first, end, nullptr), "");
}

std::string recased(std::string text, std::string_view method) {
  for (char& letter : text) {
    if ((letter & 0x80) != 0) throw Error("changing the case of other than ASCII is not supported");
    const bool raised = method == "upper" || (method == "capitalize" && &letter == text.data());
    letter = static_cast<char>(raised ? std::toupper(letter) : std::tolower(letter));
  }
  return text;
}

bool changes_case(std::string_view name) {
  return name == "lower" || name == "upper" || name == "capitalize";
}

}  // namespace

bool is_namespace(const Value& value) { return value.contains(kNamespaceMark); }

bool is_true(const Value& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value != 0;
  return value.is_string() ? !string_of(value).empty() : value.is_structured() && !value.empty();
}

std::string as_text(const Value& value) {
  if (value.is_string()) return string_of(value);
  if (value.is_discarded()) return "";
  if (value.is_null()) return "None";
  if (value.is_boolean()) return is_true(value) ? "True" : "False";
  if (value.is_structured()) throw Error("printing a list or a mapping is not supported");
  return value.dump();
}

Value items_of(const Value& value) {
  if (value.is_array()) return value;
  Value items = Value::array();
  if (value.is_object()) {
    for (const auto& item : value.items()) items.push_back(item.key());
  } else if (!value.is_discarded()) {
    const std::string& text = string_of(value);
    for (std::size_t at = 0; at < text.size(); at += string_of(items.back()).size())
      items.push_back(text.substr(at, decode_utf8(text, at).size));
  }
  return items;
}

Value member_of(const Value& value, const Value& key) {
  if (value.is_discarded()) throw Error("it reads a part of a value that is not defined");
  if (key.is_string()) return value.contains(string_of(key)) ? value[string_of(key)] : undefined();
  const Value items = items_of(value);
  const std::int64_t index = integer_of(key) + (key < 0 ? std::ssize(items) : 0);
  return index >= 0 && index < std::ssize(items) ? items[index] : undefined();
}

Value slice_of(const Value& value, const Value& first, const Value& end, const Value& step) {
  const Value items = items_of(value);
  const std::int64_t size = std::ssize(items);
  const std::int64_t stride = step.is_null() ? 1 : integer_of(step);
  if (stride == 0) throw Error("a slice has a step of 0");
  const std::int64_t least = stride > 0 ? 0 : -1;
  const auto place = [&](const Value& bound, bool is_low) {
    if (bound.is_null()) return is_low ? least : least + size;
    return std::clamp(integer_of(bound) + (bound < 0 ? size : 0), least, least + size);
  };
  Value part = Value::array();
  for (std::int64_t at = place(first, stride > 0), stop = place(end, stride < 0);
       stride > 0 ? at < stop : at > stop; at += stride)
    part.push_back(items[at]);
  return value.is_string() ? Value(joined(part, "")) : part;
}

Value combine(const Value& left, std::string_view sign, const Value& right) {
  if (sign == "==" || sign == "!=")
    return (left == right || (left.is_discarded() && right.is_discarded())) == (sign == "==");
  if (sign == "in") return contains(right, left);
  if (sign == "~") return as_text(left) + as_text(right);
  if (sign == "+" && left.is_string()) return string_of(left) + string_of(right);
  if (sign == "+" && left.is_array() && right.is_array()) {
    Value both = left;
    both.insert(both.end(), right.begin(), right.end());
    return both;
  }
  const std::int64_t a = integer_of(left);
  const std::int64_t b = integer_of(right);
  if (sign == "+") return a + b;
  if (sign == "-") return a - b;
  if (sign == "*") return a * b;
  if (sign == "%" && b == 0) throw Error("it divides by 0");
  if (sign == "%") return (a % b + b) % b;
  return (sign.ends_with('=') && a == b) || (sign.starts_with('<') ? a < b : a > b);
}

Value call_function(std::string_view name, const Value& arguments) {
  if (name == "namespace") {
    Value members = arguments.empty() ? Value::object() : arguments[0];
    members[kNamespaceMark] = true;
    return members;
  }
  if (name == "strftime_now") return fixed_date(string_of(arguments.at(0)));
  if (name == "raise_exception") throw Error(fmt::format("{:.200}", as_text(arguments.at(0))));
  if (name != "range") refuse_unknown("function", name);
  const std::int64_t first = arguments.size() > 1 ? integer_of(arguments[0]) : 0;
  const std::int64_t end = integer_of(arguments.at(arguments.size() > 1 ? 1 : 0));
  const std::int64_t step = arguments.size() > 2 ? integer_of(arguments[2]) : 1;
  if (step == 0 || std::abs(end - first) > 100'000) throw Error("a range is too long");
  Value numbers = Value::array();
  for (std::int64_t at = first; step > 0 ? at < end : at > end; at += step) numbers.push_back(at);
  return numbers;
}

Value call_method(const Value& value, std::string_view name, const Value& arguments) {
  if (name == "get") {
    const Value member = member_of(value, arguments.at(0));
    return !member.is_discarded() ? member : arguments.size() > 1 ? arguments[1] : Value();
  }
  const std::string& text = string_of(value);
  if (name == "strip" || name == "lstrip" || name == "rstrip")
    return stripped(text, name, arguments);
  if (changes_case(name)) return recased(text, name);
  if (name == "startswith") return text.starts_with(string_of(arguments.at(0)));
  if (name == "endswith") return text.ends_with(string_of(arguments.at(0)));
  if (name == "split" && arguments.size() == 1) return split_at(text, string_of(arguments[0]));
  if (name == "replace" && arguments.size() == 2)
    return joined(split_at(text, string_of(arguments[0])), string_of(arguments[1]));
  refuse_unknown("method", name);
}

Value apply_filter(const Value& value, std::string_view name, const Value& arguments) {
  if (name == "trim") return call_method(as_text(value), "strip", arguments);
  if (name == "replace" || changes_case(name)) return call_method(as_text(value), name, arguments);
  if (name == "string" || name == "safe") return as_text(value);
  if (name == "length" || name == "count") return items_of(value).size();
  if (name == "list") return items_of(value);
  if (name == "first" || name == "last") return member_of(items_of(value), name == "last" ? -1 : 0);
  if (name == "join")
    return joined(items_of(value), arguments.empty() ? "" : string_of(arguments[0]));
  if (name == "selectattr" || name == "rejectattr")
    return selected_by(value, arguments, name == "selectattr");
  if (name != "default") refuse_unknown("filter", name);
  const bool missing =
      arguments.size() > 1 && is_true(arguments[1]) ? !is_true(value) : value.is_discarded();
  return missing ? arguments.at(0) : value;
}

bool passes_test(const Value& value, std::string_view name, const Value& arguments) {
  if (name == "defined" || name == "undefined") return value.is_discarded() != (name == "defined");
  if (name == "none") return value.is_null();
  if (name == "string") return value.is_string();
  if (name == "mapping") return value.is_object();
  if (name == "iterable" || name == "sequence")
    return value.is_structured() || value.is_string() || value.is_discarded();
  if (name == "true" || name == "false") return value.is_boolean() && value == (name == "true");
  if (name == "equalto" || name == "eq" || name == "==") return value == arguments.at(0);
  refuse_unknown("test", name);
}

}  // namespace cled::lab::jinja
