#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

namespace cled::lab {

inline constexpr std::size_t kMaxInputBytes = std::size_t{4} << 20;
inline constexpr std::size_t kMaxInputs = 1'000'000;  // Of a campaign.

// JSON Lines files, and where their records keep each part, as JSON pointers.
struct InputSource {
  std::vector<std::string> files;
  std::string id_field = "/id";
  std::string input_field = "/input";
  std::string reference_field = "/reference";
  std::string fault_field{};  // None if empty.
  std::size_t limit = ~std::size_t{0};
};

struct Input {
  std::string place;  // "file:line".
  std::string id;     // As JSON. An input without one has its number, from 1.
  std::string text;
  std::optional<std::string> reference;
  std::optional<std::string> fault;
  // The last earlier text that differs from this one, as the request that a server ran before it.
  std::shared_ptr<const std::string> previous{};
  std::size_t index = 0;  // Among its source's inputs.

  // Once it has its tokens, only a fault of deployment or a reply reads them again.
  void forget_texts() {
    std::string().swap(text);
    previous.reset();
  }
};

// In order and in constant memory. Throws Error at the first bad line, or if there are no inputs.
void for_each_input(const InputSource& source, const std::function<void(Input)>& visit);

// Records and noise go by an input's id, so a campaign needs each only once.
class UniqueIds {
 public:
  void add(const Input& input);  // Throws Error for a repeat, or past kMaxInputs.
  [[nodiscard]] std::size_t size() const { return hashes_.size(); }

 private:
  std::unordered_set<std::size_t> hashes_;
};

// As a line that the default fields read.
std::string input_line(const Input& input);

}  // namespace cled::lab
