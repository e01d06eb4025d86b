cmake_minimum_required(VERSION 3.25)
project(cled VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Spots corrupted language-model output from the text alone")

option(CLED_LAB "Build cled-lab, which needs more libraries than the guard" ON)
option(CLED_PYTHON "Build the Python extension, which needs nanobind" OFF)
option(CLED_TESTS "Define the tests and examples, which need GoogleTest and RapidCheck" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A unity build compiles each layer as one file, which reads the libraries' headers once.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Without contraction a score or a trained detector is the same on every processor.
add_compile_options(-Wall -Wextra -ffp-contract=off $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
add_subdirectory(src)
if(CLED_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()

if(CLED_TESTS)
  enable_testing()
  add_subdirectory(examples EXCLUDE_FROM_ALL)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
