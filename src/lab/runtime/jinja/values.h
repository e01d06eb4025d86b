#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

// What templates do with values. JSON stands in for Python's types. All throw Error for what is not
// supported, or an exception of nlohmann's for a value of the wrong type.
namespace cled::lab::jinja {

using Value = nlohmann::ordered_json;

inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 20;

inline Value undefined() { return Value::value_t::discarded; }

// Values are copied, while Python would share a namespace.
bool is_namespace(const Value& value);

bool is_true(const Value& value);
std::string as_text(const Value& value);

// What a loop goes over.
Value items_of(const Value& value);

// value[key] and value.key; undefined if there is none.
Value member_of(const Value& value, const Value& key);
// value[first:end:step]; null stands for a part that is left out.
Value slice_of(const Value& value, const Value& first, const Value& end, const Value& step);

// left SIGN right, for the signs that always take both sides.
Value combine(const Value& left, std::string_view sign, const Value& right);

// `arguments` is an array. Named arguments come last in it, as one object.
Value call_function(std::string_view name, const Value& arguments);
Value call_method(const Value& value, std::string_view name, const Value& arguments);
Value apply_filter(const Value& value, std::string_view name, const Value& arguments);
bool passes_test(const Value& value, std::string_view name, const Value& arguments);

}  // namespace cled::lab::jinja
