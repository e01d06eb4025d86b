#pragma once

#include <array>
#include <filesystem>
#include <stdexcept>
#include <string_view>

// Each target gives any bytes to one of our parsers. A refusal is fine; a crash, another kind of
// exception or a broken promise is a finding. Those are kept in cases/, which the tests replay.
namespace cled::fuzz {

void text(std::string_view bytes);
void detector_file(std::string_view bytes);
void records(std::string_view bytes);
void safetensors(std::string_view bytes);
void tokenizer(std::string_view bytes);
void events(std::string_view bytes);
void config(std::string_view bytes);
void baseline(std::string_view bytes);

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
};

inline constexpr std::array<Target, 8> kTargets = {{{"text", text},
                                                    {"detector_file", detector_file},
                                                    {"records", records},
                                                    {"safetensors", safetensors},
                                                    {"tokenizer", tokenizer},
                                                    {"events", events},
                                                    {"config", config},
                                                    {"baseline", baseline}}};

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

// Into a folder of this process, which goes when it ends. Returns the file's folder.
std::filesystem::path put_scratch_file(const std::filesystem::path& name, std::string_view bytes);

}  // namespace cled::fuzz
