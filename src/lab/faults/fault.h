#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lab/faults/deployment.h"
#include "lab/runtime/kernels/storage.h"

namespace cled::lab {

enum class Site { kWeights, kActivations, kCache, kDeployment };
inline constexpr std::array<std::string_view, 4> kSiteNames = {"weights", "activations", "cache",
                                                               "deployment"};

// How a fault strikes, wherever it is.
struct Injection {
  Site site = Site::kWeights;
  Storage storage{};
  std::size_t onset = 0;           // So many output tokens come before the fault.
  std::optional<bool> stuck_at{};  // The bits are held at this value, and not flipped.

  bool operator==(const Injection&) const = default;
};

// Throws Error if its parts contradict one another.
void require_coherent(const Injection& injection);

inline constexpr double kMaxErrorRate = 0.01;

// Each stored bit of some matrices flips with one chance.
struct BitErrors {
  double rate = 0;
  std::uint32_t seed = 0;

  bool operator==(const BitErrors&) const = default;
};

// Bad bits in one number, bit errors or, at Site::kDeployment, a mistake.
struct Fault {
  std::string tensor;      // For bit errors, shell patterns with "+" between them.
  std::size_t index = 0;   // Row-major.
  std::uint32_t mask = 0;  // Of the bad bits.
  Injection injection{};
  std::optional<Mistake> mistake{};
  std::optional<BitErrors> errors{};

  // From the highest down; 0 is the lowest.
  [[nodiscard]] std::vector<unsigned> bits() const;

  // One of these, without the parts that are the usual ones:
  //   [SITE/]TENSOR:INDEX:BIT[+BIT...][=0|=1][:FORMAT[:PART]][@ONSET]
  //   PATTERN:ber=RATE:SEED[:FORMAT[:PART]]
  //   KIND:SETTING[@ONSET]
  [[nodiscard]] std::string name() const;
  // What it has in common with faults of its sort, such as "weights q8_0 scale" or "drop-top".
  [[nodiscard]] std::string kind() const;
  bool operator==(const Fault&) const = default;
};

// The first token is computed with the cache that it fills, so a fault of the cache comes after it.
Fault with_earliest_onset(Fault fault);

// Throws Error if bit errors cannot strike like that.
void require_errors_fit(const Injection& injection, double rate, std::string_view patterns);

// Of a name. `injection` gives the parts that it leaves out. Throws Error.
Fault parse_fault(std::string_view text, Injection injection);

}  // namespace cled::lab
