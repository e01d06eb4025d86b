#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace cled::lab {

inline constexpr std::size_t kMaxJsonFileBytes = std::size_t{100} << 20;

// A JSON object of a checkpoint. Every method throws Error, with the file and the key.
// A key is a name or a JSON pointer, and null counts as absent.
class JsonFile {
 public:
  explicit JsonFile(const std::filesystem::path& file);
  JsonFile(std::string name, std::string_view text);
  // An empty object if there is no such file.
  static JsonFile optional(const std::filesystem::path& file);

  [[nodiscard]] const nlohmann::json* find(const std::string& key) const;
  [[nodiscard]] bool has(const std::string& key) const { return find(key) != nullptr; }

  // With no fallback, the key is required.
  [[nodiscard]] std::size_t size(const std::string& key,
                                 std::optional<std::size_t> fallback = {}) const;
  [[nodiscard]] float number(const std::string& key, std::optional<float> fallback = {}) const;
  [[nodiscard]] std::string text(const std::string& key, const char* fallback = nullptr) const;
  [[nodiscard]] bool flag(const std::string& key, bool fallback) const;

  // Calls read(root), and reports a value of the wrong form as a fault of this file.
  void read(const std::function<void(const nlohmann::json&)>& reader) const;

  [[noreturn]] void refuse(std::string_view problem) const;
  [[noreturn]] void refuse_as_damaged(std::string_view problem) const;

 private:
  [[noreturn]] void refuse_value(const std::string& key, std::string_view wanted) const;

  std::string name_;
  std::shared_ptr<const nlohmann::json> root_;
};

}  // namespace cled::lab
