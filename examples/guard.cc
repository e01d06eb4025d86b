// Guards a generator that is hit by a fault on its first call.

#include <cled/guard.h>

#include <iostream>
#include <string>

int main() try {
  int calls = 0;
  const auto generate = [&calls]() -> std::string {
    return ++calls == 1 ? "t t t t t t t t t t t t t t t t" : "The meeting has moved to Tuesday.";
  };

  const cled::Detector detector = cled::Detector::builtin();
  const cled::Guarded result = cled::guard(detector, generate, {.sensitivity = cled::Budget{0.01}});
  std::cout << result.answer.text << " (" << result.attempts() << " attempts)\n";
} catch (const cled::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
