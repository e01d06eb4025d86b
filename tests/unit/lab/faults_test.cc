#include <cmath>
#include <map>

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
  for (const Injection& injection : injections) {
    const Population population(deployment, {.injection = injection});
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
      ASSERT_EQ(bits[fault.index % bits.size()] >> fault.bit & 1, 0) << fault.name();
    }
  }
}

TEST(Storage, AScaleReachesItsOwnBlockAndAValueOnlyItself) {
  for (const Storage storage : every_storage()) {
    std::vector<float> row(72, 0.75F);  // The last block is short.
    BitFlip{40, storage.bits() - 1, storage}.apply(row);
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
  BitFlip{0, 0, {Format::kFp8}}.apply(flipped);
  EXPECT_TRUE(std::isnan(flipped[0]));
}

TEST(Storage, RowsOfZerosOrInfinitiesAreQuantisedToo) {
  for (const Storage storage : every_storage()) {
    std::vector<float> zeros(4, 0.0F);
    BitFlip{1, 2, storage}.apply(zeros);
    EXPECT_EQ(zeros[0], 0);
    std::vector<float> infinite(4, INFINITY);
    BitFlip{1, 2, storage}.apply(infinite);
    EXPECT_FALSE(std::isfinite(infinite[1]));
  }
}

}  // namespace
}  // namespace cled::lab
