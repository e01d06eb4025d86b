#include <bit>
#include <cmath>
#include <map>

#include "lab/faults/bit_errors.h"
#include "lab/faults/population.h"
#include "lab/runtime/model/load.h"
#include "support.h"

namespace cled::lab {
namespace {

std::vector<Storage> every_storage() {
  std::vector<Storage> all;
  for (std::size_t index = 0; index < kFormatNames.size(); ++index) {
    all.push_back({static_cast<Format>(index)});
    if (all.back().is_quantised()) all.push_back({all.back().format, Part::kScale});
  }
  return all;
}

class Faults : public testing::Test {
 protected:
  std::unique_ptr<const Model> model =
      load_model(tests::project_file("tests/data/models/llama"), ignore_progress);
  ChatTemplate chat = ChatTemplate::of(ChatFamily::kChatMl);
  Deployment deployment{model.get(), &chat, 8};
};

TEST_F(Faults, EveryNameReadsBackAsItsFault) {
  std::vector<Injection> injections = {{Site::kDeployment}, {Site::kDeployment, {}, 3}};
  for (const Storage storage : every_storage()) {
    for (const Site site : {Site::kWeights, Site::kActivations, Site::kCache})
      injections.push_back({site, storage});
  }
  std::vector<Selection> selections;
  for (Injection injection : injections) {
    selections.push_back({.injection = injection});
    if (injection.site == Site::kDeployment) continue;
    if (injection.site == Site::kWeights)
      selections.push_back(
          {.tensors = {"*.mlp.*", "*embed*"}, .injection = injection, .error_rate = 2.5e-7});
    injection.stuck_at = selections.size() % 2 == 0;
    selections.push_back({.injection = injection, .bits_at_once = 3});
  }
  for (const Selection& selection : selections) {
    const Population population(deployment, selection);
    for (std::size_t number = 0; number < 100; ++number) {
      const Fault fault = population.draw(1, number);
      ASSERT_EQ(parse_fault(fault.name(), {}), fault) << fault.name();
    }
  }
}

TEST_F(Faults, StepsAreDrawnAlikeUnlessTheOnsetIsFixed) {
  const auto onsets = [&](const Selection& selection) {
    const Population population(deployment, selection);
    std::map<std::size_t, double> counts;
    for (std::size_t number = 0; number < 5600; ++number)
      ++counts[population.draw(0, number).injection.onset];
    return counts;
  };
  using testing::DoubleNear, testing::Each, testing::Ge, testing::Lt, testing::Pair;
  EXPECT_THAT(onsets({.injection = {Site::kActivations}}), Each(Pair(Lt(8), DoubleNear(700, 120))));
  EXPECT_THAT(onsets({.injection = {Site::kCache}}), Each(Pair(Ge(1), DoubleNear(800, 120))));
  EXPECT_THAT(onsets({.injection = {Site::kCache, {}, 5}, .fixed_onset = true}),
              Each(Pair(5, 5600)));
}

TEST_F(Faults, AWrongTemplateIsNeverOfTheModelsOwnFamily) {
  const Population population(
      deployment, {.injection = {Site::kDeployment}, .kinds = {Mistake::Kind::kTemplate}});
  std::map<std::string, int> counts;
  for (std::size_t number = 0; number < 200; ++number) ++counts[population.draw(0, number).name()];
  EXPECT_EQ(counts.size(), kChatFamilyNames.size() - 1);
  EXPECT_FALSE(counts.contains("template:chatml"));
}

TEST_F(Faults, ADirectionHoldsForTheStoredBitsOfEveryFormat) {
  for (const Storage storage : every_storage()) {
    const Population population(
        deployment, {.direction = Direction::kZeroToOne, .injection = {.storage = storage}});
    for (std::size_t number = 0; number < 50; ++number) {
      const Fault fault = population.draw(0, number);
      const Tensor& tensor =
          *std::ranges::find(model->parameters, fault.tensor, &Parameter::name)->tensor;
      std::vector<std::uint32_t> bits(tensor.columns());
      read_bits(tensor.row(fault.index / bits.size()), storage, bits);
      ASSERT_EQ(bits[fault.index % bits.size()] & fault.mask, 0) << fault.name();
    }
  }
}

TEST_F(Faults, BitErrorsStrikeEveryBitAtTheirRate) {
  const ScatteredWeights patch = scatter_errors(*model, parse_fault("*:ber=0.01:3", {}));
  std::array<double, 32> by_bit{};
  double weights = 0;
  for (const Parameter& matrix : matrices_matching(*model, "*")) {
    const Tensor& tensor = *matrix.tensor;
    weights += static_cast<double>(tensor.size());
    for (std::size_t block = 0; block < tensor.blocks(); ++block) {
      for (std::size_t i = 0; i < tensor.block_size(); ++i) {
        const auto flipped =
            std::bit_cast<std::uint32_t>(tensor.block(block)[i]) ^
            std::bit_cast<std::uint32_t>(patch.blocks.at(tensor.block(block)).data()[i]);
        for (unsigned bit = 0; bit < 32; ++bit) by_bit[bit] += flipped >> bit & 1;
      }
    }
  }
  EXPECT_THAT(by_bit,
              testing::Each(testing::DoubleNear(weights / 100, 4 * std::sqrt(weights / 100))));
  EXPECT_TRUE(scatter_errors(*model, parse_fault("*:ber=1e-300", {})).blocks.empty());
}

TEST(Storage, AStuckBitChangesOnlyANumberThatHadTheOtherValue) {
  std::vector<float> row = {1, -1, 1, -1};
  for (std::size_t column = 0; column < row.size(); ++column)
    BitFlip{column, {1U << 31, column < 2}}.apply(row);
  EXPECT_THAT(row, testing::ElementsAre(-1, -1, 1, 1));
}

TEST(Storage, AScaleReachesItsOwnBlockAndAValueOnlyItself) {
  for (const Storage storage : every_storage()) {
    std::vector<float> row(72, 0.75F);  // The last block is short.
    BitFlip{40, {1U << (storage.bits() - 1)}, storage}.apply(row);
    const std::ptrdiff_t block = storage.format >= Format::kQ8 ? 32 : 72;
    EXPECT_EQ(72 - std::ranges::count(row, 0.75F), storage.part == Part::kScale ? block : 1);
    EXPECT_LT(row[40], 0.01);
  }
}

TEST(Storage, E4m3RoundsToEvenAndHasANan) {
  const std::vector<float> row = {448, 1, 1.0625F, 1.1875F, 1.97F, 0x1p-9F, 0x1p-10F, -0.0F, -240};
  std::vector<std::uint32_t> bits(row.size());
  read_bits(row, {Format::kFp8}, bits);
  EXPECT_THAT(bits, testing::ElementsAre(0x7E, 0x38, 0x38, 0x3A, 0x40, 1, 0, 0x80, 0xF7));
  std::vector<float> flipped = row;
  BitFlip{0, {1}, {Format::kFp8}}.apply(flipped);
  EXPECT_TRUE(std::isnan(flipped[0]));
}

TEST(Storage, RowsOfZerosOrInfinitiesAreQuantisedToo) {
  for (const Storage storage : every_storage()) {
    std::vector<float> zeros(4, 0.0F);
    BitFlip{1, {4}, storage}.apply(zeros);
    EXPECT_EQ(zeros[0], 0);
    std::vector<float> infinite(4, INFINITY);
    BitFlip{1, {4}, storage}.apply(infinite);
    EXPECT_FALSE(std::isfinite(infinite[1]));
  }
}

}  // namespace
}  // namespace cled::lab
