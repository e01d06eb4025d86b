#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cled/error.h"
#include "lab/faults/weight_bits.h"

namespace cled::lab {

// Which faults may be drawn. An empty list allows all, so the default is the paper's fault model.
struct Selection {
  std::vector<std::size_t> bits{};
  Direction direction = Direction::kAny;
  std::vector<std::string> tensors{};  // Shell patterns.
  std::vector<Role> roles{};
  Side side = Side::kBoth;
  std::vector<std::size_t> layers{};
  Injection injection{};
  // Otherwise a fault that strikes at one moment, in activations or a cache, draws its step.
  bool fixed_onset = false;
  std::vector<Mistake::Kind> kinds{};  // At Site::kDeployment.
  std::size_t bits_at_once = 1;        // In one number.
  double error_rate = 0;  // Above 0, each fault is a draw of bit errors in the tensors.
};

struct EmptySelection : Error {
  EmptySelection()
      : Error(
            "no bit of the model fits all the choices of faults; loosen one (`cled-lab tensors` "
            "lists roles and layers)") {}
};

// The faults that a selection allows.
class Population {
 public:
  // Throws EmptySelection, or Error for choices that cannot be meant.
  Population(const Deployment& deployment, const Selection& selection);

  // Uniform over the bits, or over the kinds of mistake. A function of its arguments alone.
  [[nodiscard]] Fault draw(std::uint64_t seed, std::size_t number) const;

 private:
  std::function<Fault(Random&)> draw_;
};

}  // namespace cled::lab
