#include "lab/runtime/kernels/rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "lab/runtime/kernels/rows.cc"
#include <hwy/foreach_target.h>
// These must follow it.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cled::lab::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
constexpr std::size_t kSumLanes = 16;
using Tag = hn::CappedTag<float, kSumLanes>;
using Vector = hn::Vec<Tag>;

constexpr std::size_t kLanes = hn::MaxLanes(Tag());
constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector all(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vector load(const float* values) { return hn::LoadU(Tag(), values); }

// Sets each vector of `out` to value_at(its index).
template <typename ValueAt>
HWY_INLINE void fill(float* out, std::size_t size, ValueAt value_at) {
  for (std::size_t i = 0; i < size; i += kLanes) hn::StoreU(value_at(i), Tag(), out + i);
}

template <typename ValueAt>
HWY_INLINE float sum(std::size_t size, ValueAt value_at) {
  Vector sums[kSumLanes / kLanes];
  for (Vector& part : sums) part = all(0);
  for (std::size_t i = 0; i < size; i += kLanes) {
    Vector value = value_at(i);
    if (i + kLanes > size) value = hn::IfThenElseZero(hn::FirstN(Tag(), size - i), value);
    sums[i % kSumLanes / kLanes] += value;
  }
  float lanes[kSumLanes];
  fill(lanes, kSumLanes, [&](std::size_t i) HWY_ATTR { return sums[i / kLanes]; });
  for (std::size_t half = kSumLanes / 2; half > 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

// NaN if any value is.
HWY_INLINE float largest(const float* row, std::size_t size) {
  Vector best = all(-kInfinity);
  auto any_nan = hn::FirstN(Tag(), 0);
  for (std::size_t i = 0; i < size; i += kLanes) {
    Vector value = load(row + i);
    if (i + kLanes > size) value = hn::IfThenElse(hn::FirstN(Tag(), size - i), value, best);
    any_nan = hn::Or(any_nan, hn::IsNaN(value));
    best = hn::Max(best, value);
  }
  return hn::AllFalse(Tag(), any_nan) ? hn::GetLane(hn::MaxOfLanes(Tag(), best)) : std::nanf("");
}

// Highway's own turns NaN into 0 and is undefined far above the overflow. Results under 1e-35 are
// 0: they vanish in any sum, and subnormal operands would slow some processors a hundredfold.
HWY_INLINE Vector exp(Vector x) {
  const Vector result = hn::Exp(Tag(), hn::Min(hn::Max(x, all(-81)), all(100)));
  return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenZeroElse(x < all(-80), result));
}

// Both round to exactly -1 where PyTorch's do, so that a shut gate hides even a huge value.
HWY_INLINE Vector tanh(Vector x) {
  return hn::CopySign(all(1) - all(2) / (exp(all(2) * hn::Abs(x)) + all(1)), x);
}

// Abramowitz and Stegun, 7.1.26.
HWY_INLINE Vector erf(Vector x) {
  const Vector t = all(1) / hn::MulAdd(all(0.3275911F), hn::Abs(x), all(1));
  Vector series = all(1.061405429F);
  for (const float term : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
    series = hn::MulAdd(series, t, all(term));
  }
  return hn::CopySign(hn::NegMulAdd(series * t, exp(hn::Neg(x * x)), all(1)), x);
}

void add_to(float* row, const float* other, std::size_t size) {
  fill(row, size, [&](std::size_t i) HWY_ATTR { return load(row + i) + load(other + i); });
}

void multiply_by(float* row, const float* other, std::size_t size) {
  fill(row, size, [&](std::size_t i) HWY_ATTR { return load(row + i) * load(other + i); });
}

void scale_by(float* row, float factor, std::size_t size) {
  fill(row, size, [&](std::size_t i) HWY_ATTR { return load(row + i) * all(factor); });
}

void activate(float* row, std::size_t size, Activation activation) {
  fill(row, size, [&](std::size_t i) HWY_ATTR {
    const Vector x = load(row + i);
    switch (activation) {
      case Activation::kRelu:
        return hn::IfThenZeroElse(x < all(0), x);
      case Activation::kGelu:
        return x * (all(1) + erf(x * all(0.70710678F))) * all(0.5F);
      case Activation::kGeluTanh:
        return all(0.5F) * x *
               (all(1) + tanh(all(0.79788456F) * (x + all(0.044715F) * (x * x * x))));
      case Activation::kSilu:
        break;
    }
    return x / (all(1) + exp(hn::Neg(x)));
  });
}

// The variance about `mean`.
HWY_INLINE float variance(const float* row, float mean, std::size_t size) {
  return sum(size,
             [&](std::size_t i) HWY_ATTR {
               const Vector deviation = load(row + i) - all(mean);
               return deviation * deviation;
             }) /
         static_cast<float>(size);
}

void rms_norm(const float* row, const float* weight, std::size_t size, float epsilon, float* out) {
  const float factor = 1 / std::sqrt(variance(row, 0, size) + epsilon);
  fill(out, size,
       [&](std::size_t i) HWY_ATTR { return load(row + i) * all(factor) * load(weight + i); });
}

// PyTorch merges eight interleaved running variances, and multiplies the first one's squared mean
// by zero. If that square overflows, the norm gives NaN rather than zeros.
bool first_lane_overflows(const float* row, std::size_t size) {
  constexpr std::size_t kInterleaved = 8;
  if (size % kInterleaved != 0) return false;
  float mean = 0;
  for (std::size_t i = 0; i < size; i += kInterleaved)
    mean += row[i] * (kInterleaved / static_cast<float>(size));
  return std::isinf(mean * mean);
}

void layer_norm(const float* row, const float* weight, std::size_t size, float epsilon,
                float* out) {
  const float mean = sum(size, [&](std::size_t i) HWY_ATTR {
    return load(row + i) * all(1 / static_cast<float>(size));
  });
  float factor = 1 / std::sqrt(variance(row, mean, size) + epsilon);
  if (factor == 0 && first_lane_overflows(row, size)) factor = std::nanf("");
  fill(out, size, [&](std::size_t i) HWY_ATTR {
    return (load(row + i) - all(mean)) * all(factor) * load(weight + i);
  });
}

void softmax(float* row, std::size_t size) {
  const Vector top = all(largest(row, size));
  const float total = sum(size, [&](std::size_t i) HWY_ATTR {
    const Vector weight = exp(load(row + i) - top);
    hn::StoreU(weight, Tag(), row + i);
    return weight;
  });
  scale_by(row, 1 / total, size);
}

void log_softmax(float* row, std::size_t size) {
  const Vector top = all(largest(row, size));
  const float total = sum(size, [&](std::size_t i) HWY_ATTR { return exp(load(row + i) - top); });
  const Vector log_total = all(std::log(total));
  fill(row, size, [&](std::size_t i) HWY_ATTR { return load(row + i) - top - log_total; });
}

std::size_t argmax(const float* row, std::size_t size) {
  const Vector top = all(largest(row, size));
  for (std::size_t i = 0;; i += kLanes) {
    const Vector values = load(row + i);
    const auto lane = hn::FindFirstTrue(Tag(), hn::Or(values == top, hn::IsNaN(values)));
    if (lane >= 0) return i + static_cast<std::size_t>(lane);
  }
}

}  // namespace cled::lab::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cled::lab {

HWY_EXPORT(add_to);
void add_to(float* row, const float* other, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(add_to)(row, other, size);
}

HWY_EXPORT(multiply_by);
void multiply_by(float* row, const float* other, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(multiply_by)(row, other, size);
}

HWY_EXPORT(scale_by);
void scale_by(float* row, float factor, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(scale_by)(row, factor, size);
}

HWY_EXPORT(activate);
void activate(float* row, std::size_t size, Activation activation) {
  HWY_DYNAMIC_DISPATCH(activate)(row, size, activation);
}

HWY_EXPORT(rms_norm);
void rms_norm(const float* row, const float* weight, std::size_t size, float epsilon, float* out) {
  HWY_DYNAMIC_DISPATCH(rms_norm)(row, weight, size, epsilon, out);
}

HWY_EXPORT(layer_norm);
void layer_norm(const float* row, const float* weight, std::size_t size, float epsilon,
                float* out) {
  HWY_DYNAMIC_DISPATCH(layer_norm)(row, weight, size, epsilon, out);
}

HWY_EXPORT(softmax);
void softmax(float* row, std::size_t size) { HWY_DYNAMIC_DISPATCH(softmax)(row, size); }

HWY_EXPORT(log_softmax);
void log_softmax(float* row, std::size_t size) { HWY_DYNAMIC_DISPATCH(log_softmax)(row, size); }

HWY_EXPORT(argmax);
std::size_t argmax(const float* row, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(argmax)(row, size);
}

}  // namespace cled::lab
#endif
