#include <hwy/targets.h>

#include <cmath>
#include <limits>

#include "base/random.h"
#include "lab/runtime/kernels/product.h"
#include "lab/runtime/kernels/rows.h"
#include "support.h"

namespace cled::lab {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

using Values = std::vector<float>;

Values random_values(std::size_t size, float spread = 4) {
  Random random(size);
  Values values(size);
  for (float& value : values) value = spread * (static_cast<float>(random.below(2001)) / 1000 - 1);
  return values;
}

// The padding holds NaN, so a kernel that reads it shows.
Matrix padded(const Values& values) {
  Matrix matrix(1, values.size());
  std::fill_n(matrix.row(0), matrix.stride(), kNan);
  std::ranges::copy(values, matrix.row(0));
  return matrix;
}

template <typename Kernel>
Values after(const Values& values, Kernel kernel) {
  Matrix matrix = padded(values);
  kernel(matrix.row(0), values.size());
  return {matrix.row(0), matrix.row(0) + values.size()};
}

template <typename Plain>
auto is_near(const Values& inputs, Plain plain) {
  std::vector<testing::Matcher<float>> matchers;
  for (const float input : inputs) {
    const auto expected = static_cast<float>(plain(static_cast<double>(input)));
    const float size = std::isfinite(expected) ? std::abs(expected) : 0;
    matchers.emplace_back(testing::NanSensitiveFloatNear(expected, 2e-6F * (1 + size)));
  }
  return testing::ElementsAreArray(matchers);
}

double mean(const Values& values, const std::function<double(double)>& of) {
  double sum = 0;
  for (const float value : values) sum += of(value);
  return sum / static_cast<double>(values.size());
}

void rms(float* row, std::size_t size) {
  rms_norm(row, padded(Values(size, 2)).row(0), size, 1e-6F, row);
}

void centred(float* row, std::size_t size) {
  layer_norm(row, padded(Values(size, 2)).row(0), size, 1e-6F, row);
}

// Once for each vector width that this processor has.
class Kernels : public testing::TestWithParam<std::int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};
INSTANTIATE_TEST_SUITE_P(Targets, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

TEST_P(Kernels, ProductIsOneChainOfMultiplyAdds) {
  const bool fused = GetParam() <= HWY_AVX2;  // Better targets have lower bits.
  for (const std::size_t rows : {1, 2, 5, 6, 7, 13, 40}) {
    for (const std::size_t depth : {1, 24, 333, 1100}) {
      const Values left = random_values(rows * depth);
      const Floats panel(random_values(depth * kPanel).data(), depth * kPanel);
      Matrix out(rows, kPanel);
      multiply({left.data(), depth, panel.data(), out.row(0), out.stride(), rows, depth});
      for (std::size_t at = 0; at < rows * kPanel; ++at) {
        float sum = 0;
        for (std::size_t k = 0; k < depth; ++k)
          sum =
              std::fma(left[at / kPanel * depth + k], panel.data()[k * kPanel + at % kPanel], sum);
        ASSERT_NEAR(out.row(at / kPanel)[at % kPanel], sum, fused ? 0 : 0.01) << rows << depth;
      }
    }
  }
}

TEST_P(Kernels, ActivationsMatchTheirFormulas) {
  Values inputs = random_values(301, 12);
  inputs.insert(inputs.end(), {0, 1e-30F, 200, -200, 1e30F, -1e30F, kNan});
  const auto with = [&](Activation activation) {
    return after(inputs, [=](float* row, std::size_t size) { activate(row, size, activation); });
  };
  EXPECT_THAT(with(Activation::kRelu), is_near(inputs, [](double x) { return x < 0 ? 0 : x; }));
  EXPECT_THAT(with(Activation::kSilu),
              is_near(inputs, [](double x) { return x / (1 + std::exp(-x)); }));
  EXPECT_THAT(with(Activation::kGelu),
              is_near(inputs, [](double x) { return x / 2 * (1 + std::erf(x / std::sqrt(2))); }));
  EXPECT_THAT(with(Activation::kGeluTanh), is_near(inputs, [](double x) {
                return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
              }));
}

TEST_P(Kernels, NormsAndSoftmaxMatchTheirFormulas) {
  for (const std::size_t size : {2, 17, 64, 65, 1000}) {
    const Values inputs = random_values(size);
    const double middle = mean(inputs, [](double x) { return x; });
    const double square = mean(inputs, [](double x) { return x * x; });
    const double total = mean(inputs, [](double x) { return std::exp(x); }) * double(size);
    EXPECT_THAT(after(inputs, rms),
                is_near(inputs, [&](double x) { return 2 * x / std::sqrt(square + 1e-6); }));
    EXPECT_THAT(after(inputs, centred), is_near(inputs, [&](double x) {
                  return 2 * (x - middle) / std::sqrt(square - middle * middle + 1e-6);
                }));
    EXPECT_THAT(after(inputs, softmax),
                is_near(inputs, [&](double x) { return std::exp(x) / total; }));
    EXPECT_THAT(after(inputs, log_softmax),
                is_near(inputs, [&](double x) { return x - std::log(total); }));
  }
}

TEST_P(Kernels, OverflowTravelsAsInPyTorch) {
  using testing::Each;
  using testing::IsNan;
  EXPECT_THAT(after({1, 3e30F, -2}, rms), Each(0));
  EXPECT_THAT(after({1, kInfinity, -2}, rms), testing::ElementsAre(0, IsNan(), 0));
  EXPECT_THAT(after({1, kInfinity, -2}, softmax), Each(IsNan()));
  EXPECT_THAT(after({1, kNan, -2}, softmax), Each(IsNan()));
  EXPECT_THAT(after({1, 3e38F, -kInfinity}, softmax), testing::ElementsAre(0, 1, 0));
}

TEST_P(Kernels, ArgmaxTakesTheFirstNanOrTheFirstLargest) {
  Values values = random_values(200);
  values[70] = values[131] = kInfinity;
  EXPECT_EQ(argmax(padded(values).row(0), values.size()), 70);
  values[150] = values[199] = kNan;
  EXPECT_EQ(argmax(padded(values).row(0), values.size()), 150);
  EXPECT_EQ(argmax(padded(Values(5, -kInfinity)).row(0), 5), 0);
}

}  // namespace
}  // namespace cled::lab
