#include "lab/runtime/checkpoint/json_file.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/files.h"
#include "base/utf8.h"
#include "cled/error.h"
#include "records/json_document.h"

namespace cled::lab {

using nlohmann::json;

namespace {

std::string_view without_code(const json::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2, 200);
}

}  // namespace

JsonFile::JsonFile(const std::filesystem::path& file)
    : JsonFile(file.string(), read_file(file, kMaxJsonFileBytes)) {}

JsonFile::JsonFile(std::string name, std::string_view text) : name_(std::move(name)) {
  try {
    static_cast<void>(
        records::JsonDocument(without_byte_order_mark(text)));  // nlohmann's parser has no limits.
    root_ = std::make_shared<const json>(json::parse(text));
  } catch (const json::exception& error) {
    refuse_as_damaged(fmt::format("not valid JSON: {}", without_code(error)));
  } catch (const Error& error) {
    refuse_as_damaged(error.what());
  }
  if (!root_->is_object()) refuse_as_damaged("not a JSON object");
}

JsonFile JsonFile::optional(const std::filesystem::path& file) {
  return exists(file) ? JsonFile(file) : JsonFile(file.string(), "{}");
}

const json* JsonFile::find(const std::string& key) const {
  const json::json_pointer pointer(key.starts_with('/') ? key : '/' + key);
  return root_->contains(pointer) && !root_->at(pointer).is_null() ? &root_->at(pointer) : nullptr;
}

std::size_t JsonFile::size(const std::string& key, std::optional<std::size_t> fallback) const {
  constexpr std::size_t kLargest = std::size_t{1} << 24;  // So that no product of two overflows.
  const json* value = find(key);
  if (value == nullptr && fallback) return *fallback;
  if (value == nullptr || !value->is_number_unsigned() || *value < 1 || *value > kLargest) {
    refuse_value(key, fmt::format("a whole number from 1 to {}", kLargest));
  }
  return value->get<std::size_t>();
}

float JsonFile::number(const std::string& key, std::optional<float> fallback) const {
  const json* value = find(key);
  if (value == nullptr && fallback) return *fallback;
  if (value == nullptr || !value->is_number()) refuse_value(key, "a number");
  return value->get<float>();
}

std::string JsonFile::text(const std::string& key, const char* fallback) const {
  const json* value = find(key);
  if (value == nullptr && fallback != nullptr) return fallback;
  if (value == nullptr || !value->is_string()) refuse_value(key, "a string");
  return value->get<std::string>();
}

bool JsonFile::flag(const std::string& key, bool fallback) const {
  const json* value = find(key);
  if (value != nullptr && !value->is_boolean()) refuse_value(key, "true or false");
  return value != nullptr ? value->get<bool>() : fallback;
}

void JsonFile::read(const std::function<void(const json&)>& reader) const {
  try {
    reader(*root_);
  } catch (const json::exception& error) {
    refuse_as_damaged(without_code(error));
  }
}

void JsonFile::refuse(std::string_view problem) const {
  throw Error(fmt::format("{}: {}", name_, problem));
}

void JsonFile::refuse_as_damaged(std::string_view problem) const {
  refuse(fmt::format("{}; get a whole copy of the file", problem));
}

void JsonFile::refuse_value(const std::string& key, std::string_view wanted) const {
  refuse(
      fmt::format("\"{}\" must be {}; correct it, or get a whole copy of the file", key, wanted));
}

}  // namespace cled::lab
