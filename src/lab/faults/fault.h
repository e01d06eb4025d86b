#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "lab/runtime/checkpoint/half.h"
#include "lab/runtime/model/model.h"

namespace cled::lab {

// By FloatFormat.
inline constexpr std::array<std::string_view, 3> kFormatNames = {"f32", "f16", "bf16"};

// How a bit is flipped, wherever it is.
struct Manner {
  FloatFormat format = FloatFormat::kF32;  // The weight is rounded to this first.
  std::size_t onset = 0;                   // So many output tokens come before the fault.

  bool operator==(const Manner&) const = default;
};

struct Fault {
  std::string tensor;
  std::size_t index = 0;  // Row-major.
  unsigned bit = 0;       // 0 is the lowest.
  Manner manner{};

  // TENSOR:INDEX:BIT, followed by the manner unless it is the usual one.
  [[nodiscard]] std::string name() const;
  bool operator==(const Fault&) const = default;
};

// Of TENSOR:INDEX:BIT. Throws Error.
Fault parse_fault(std::string_view text, Manner manner);

// A fault, and what it hits in a model.
struct Flip {
  Fault fault;
  Role role = Role::kBias;
  Side side = Side::kBoth;
  std::optional<std::size_t> layer{};
  float before = 0;
  float after = 0;
};

// Both throw Error if the model has no such bit.
Flip locate(const Model& model, const Fault& fault);
Patch make_patch(const Model& model, const Fault& fault);

[[noreturn]] void refuse_tensor_name(const Model& model, std::string_view name);

}  // namespace cled::lab
