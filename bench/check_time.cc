// Prints the nanoseconds that Detector::check takes on the text that is its argument.

#include <cled/detector.h>

#include <chrono>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw cled::Error("usage: check-time TEXT CALLS");
  const cled::Detector detector = cled::Detector::builtin();
  const std::string_view text = argv[1];
  const int calls = std::stoi(argv[2]);
  const auto time = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) static_cast<void>(detector.check(text));
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start);
  };
  time();  // Warms up.
  std::cout << time().count() / calls << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
