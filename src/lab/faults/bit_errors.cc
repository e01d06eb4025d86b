#include "lab/faults/bit_errors.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "base/random.h"
#include "cled/error.h"
#include "lab/faults/targets.h"

namespace cled::lab {
namespace {

// The bits that flip, in rising order. The gaps between them are geometric.
class ErrorPlaces {
 public:
  ErrorPlaces(const BitErrors& errors, std::string_view name)
      : random_(errors.seed, stream_of(name)),
        log_of_sound_(std::log1p(-errors.rate)),
        next_(gap()) {}

  [[nodiscard]] std::uint64_t next() const { return next_; }
  void advance() { next_ += 1 + gap(); }

 private:
  // Checkpoints of one model differ in whether their names begin so.
  static std::uint64_t stream_of(std::string_view name) {
    if (constexpr std::string_view kPrefix = "model."; name.starts_with(kPrefix))
      name.remove_prefix(kPrefix.size());
    return crc32_z(0, reinterpret_cast<const Bytef*>(name.data()), name.size());
  }

  std::uint64_t gap() {
    constexpr double kPastAnyTensor = 0x1p62;
    return static_cast<std::uint64_t>(
        std::min(kPastAnyTensor, std::log1p(-random_.unit()) / log_of_sound_));
  }

  Random random_;
  double log_of_sound_;
  std::uint64_t next_;
};

void scatter_in(const Tensor& tensor, Storage storage, ErrorPlaces places,
                ScatteredWeights& patch) {
  const std::size_t sharers = storage.sharers(tensor.columns());
  const std::uint64_t width = storage.bits();
  const std::uint64_t row_bits = (tensor.columns() + sharers - 1) / sharers * width;
  for (std::size_t row = 0; (row = places.next() / row_bits) < tensor.rows();) {
    const std::vector<float> healthy = tensor.row(row);
    std::vector<float> faulty = healthy;
    while (places.next() / row_bits == row) {
      const std::uint64_t number = places.next() / width;
      BitFlip flip{places.next() % row_bits / width * sharers, {}, storage};
      for (; places.next() / width == number; places.advance())
        flip.bad.mask |= 1U << places.next() % width;
      flip.apply(healthy, faulty);
    }
    const float* block = tensor.block(tensor.place(row, 0).block);
    Floats& copy = patch.blocks.try_emplace(block, block, tensor.block_size()).first->second;
    for (std::size_t column = 0; column < faulty.size(); ++column)
      copy.data()[tensor.place(row, column).offset] = faulty[column];
  }
}

}  // namespace

std::vector<Parameter> matrices_matching(const Model& model, std::string_view patterns) {
  std::vector<Parameter> matching;
  for (std::size_t at = 0; at <= patterns.size();) {
    const std::string pattern(patterns.substr(at, patterns.find('+', at) - at));
    at += pattern.size() + 1;
    bool matched = false;
    for (const Parameter& weights : model.parameters) {
      if (weights.alias || !can_be_quantised(weights) ||
          fnmatch(pattern.c_str(), weights.name.c_str(), 0) != 0)
        continue;
      matched = true;
      if (std::ranges::count(matching, weights.tensor, &Parameter::tensor) == 0)
        matching.push_back(weights);
    }
    if (!matched) {
      throw Error(fmt::format(
          "no linear layer or embedding has weights of its own that match \"{:.200}\"; `cled-lab "
          "tensors` lists their names",
          pattern));
    }
  }
  return matching;
}

ScatteredWeights scatter_errors(const Model& model, const Fault& fault) {
  ScatteredWeights patch;
  for (const Parameter& weights : matrices_matching(model, fault.tensor))
    scatter_in(*weights.tensor, fault.injection.storage, {*fault.errors, weights.name}, patch);
  return patch;
}

}  // namespace cled::lab
