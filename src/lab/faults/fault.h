#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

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
  std::size_t onset = 0;  // So many output tokens come before the fault.

  bool operator==(const Injection&) const = default;
};

// Throws Error if its parts contradict one another.
void require_coherent(const Injection& injection);

// A flipped bit or, at Site::kDeployment, a mistake.
struct Fault {
  std::string tensor;
  std::size_t index = 0;  // Row-major.
  unsigned bit = 0;       // 0 is the lowest.
  Injection injection{};
  std::optional<Mistake> mistake{};

  // [SITE/]TENSOR:INDEX:BIT[:FORMAT[:PART]][@ONSET] or KIND:SETTING[@ONSET], without the parts that
  // are the usual ones.
  [[nodiscard]] std::string name() const;
  // What it has in common with faults of its sort, such as "weights q8_0 scale" or "drop-top".
  [[nodiscard]] std::string kind() const;
  bool operator==(const Fault&) const = default;
};

// The first token is computed with the cache that it fills, so a fault of the cache comes after it.
Fault with_earliest_onset(Fault fault);

// Of a name. `injection` gives the parts that it leaves out. Throws Error.
Fault parse_fault(std::string_view text, Injection injection);

}  // namespace cled::lab
