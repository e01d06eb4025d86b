#include <cstdlib>
#include <new>

#include "cled/stream.h"
#include "support.h"

namespace {
thread_local std::size_t allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

namespace cled::tests {
namespace {

// So that no rule takes the text for a loop.
std::string new_words(int number) {
  std::string words = "           ";
  for (std::size_t at = 1; at < words.size(); at += 2, number /= 7)
    words[at] = "abcdefg"[number % 7];
  return words + ' ';
}

TEST(Allocation, CheckingACleanTextNeedsNone) {
  const Detector detector = Detector::builtin();
  std::string text;
  for (int i = 0; i < 200; ++i) text += new_words(i) + "Dr. Müller didn\u2019t see 3.5 km of it. ";
  const Detector paper = Detector::builtin("paper");
  static_cast<void>(detector.check("First", {.prompt = "use"}));
  const std::size_t before = allocations;
  ASSERT_GT(before, 0);

  const Report report = detector.check(text, {Threshold{1}, "A prompt"});
  static_cast<void>(paper.check(text, {Threshold{1}}));

  EXPECT_EQ(allocations, before);
  EXPECT_FALSE(report.corrupted());
}

TEST(Allocation, AStreamNeedsNoneHoweverLong) {
  Stream stream(Detector::builtin(), {Threshold{1}});
  const std::size_t before = allocations;

  for (int i = 0; i < 20'000; ++i) stream.feed(new_words(i));

  EXPECT_GT(stream.finish().score, 0.5);
  EXPECT_EQ(allocations, before);
}

}  // namespace
}  // namespace cled::tests
