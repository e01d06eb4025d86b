#pragma once

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

namespace cled::lab {

// json::get would cast a fraction, or a number out of range, without a word. Throws as it does.
template <typename Integer>
Integer whole(const nlohmann::json& value) {
  if (!value.is_number_unsigned() || !std::in_range<Integer>(value.get<std::uint64_t>())) {
    throw nlohmann::json::type_error::create(
        302, "an id, size or offset is not a whole number in its range", nullptr);
  }
  return value.get<Integer>();
}

template <typename Integer>
std::vector<Integer> wholes(const nlohmann::json& list) {
  std::vector<Integer> numbers;
  for (const nlohmann::json& value : list.get_ref<const nlohmann::json::array_t&>())
    numbers.push_back(whole<Integer>(value));
  return numbers;
}

template <typename Map>
void read_wholes(const nlohmann::json& object, Map& numbers) {
  for (const auto& [name, value] : object.get_ref<const nlohmann::json::object_t&>())
    numbers[name] = whole<typename Map::mapped_type>(value);
}

}  // namespace cled::lab
