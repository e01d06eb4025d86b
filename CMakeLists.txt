cmake_minimum_required(VERSION 3.25)
project(cled VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# A unity build compiles each layer as one file, which reads the libraries' headers once.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Without contraction a score or a trained detector is the same on every processor.
add_compile_options(-Wall -Wextra -ffp-contract=off $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>)

find_package(PkgConfig REQUIRED)
find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(TBB REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(rapidjson REQUIRED IMPORTED_TARGET RapidJSON)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# The lab's alone.
find_library(LIBLINEAR linear REQUIRED)
find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)

include(cmake/layers.cmake)
add_subdirectory(src)

option(CLED_TESTS "Define the tests and examples, which need GoogleTest and RapidCheck" OFF)
if(CLED_TESTS)
  enable_testing()
  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
