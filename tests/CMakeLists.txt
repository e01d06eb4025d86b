find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# cled_tests(<program> SOURCES <file>... USES <target>...)
function(cled_tests program)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" "" "SOURCES;USES")
  add_executable(${program} ${tests_SOURCES})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${program} PRIVATE CLED_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${program} PRIVATE ${tests_USES} GTest::gmock GTest::gtest_main rapidcheck)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST)
  add_dependencies(test-programs ${program})
endfunction()

add_executable(check-time ${PROJECT_SOURCE_DIR}/bench/check_time.cc)
target_link_libraries(check-time PRIVATE cled::cled)

add_executable(find-episodes ${PROJECT_SOURCE_DIR}/bench/find_episodes.cc)
target_link_libraries(find-episodes PRIVATE cled_report)

add_custom_target(test-programs
  DEPENDS check-time find-episodes guard-example stream-example train-lexicon)

cled_tests(guard-tests
  SOURCES
    unit/boost_test.cc unit/channels_test.cc unit/detector_file_test.cc unit/detector_test.cc
    unit/forest_test.cc unit/json_strings_test.cc unit/pieces_test.cc unit/records_test.cc
    unit/rules_test.cc unit/signals_test.cc
    unit/stream_test.cc unit/tagger_test.cc unit/text_test.cc unit/timeline_test.cc
    unit/training_test.cc
  USES cled_lexicon_training cled_report cled_tagger_training cled_training TBB::tbb ZLIB::ZLIB)

add_subdirectory(unit/proxy)

# Apart, because it replaces operator new.
cled_tests(allocation-tests SOURCES unit/allocation_test.cc USES cled_detector)

cled_tests(c-api-tests SOURCES unit/c_api_test.cc USES cled::cled)

if(NOT CLED_LAB)
  return()
endif()

add_library(fuzz-targets STATIC
  fuzz/baseline.cc fuzz/config.cc fuzz/detector_file.cc fuzz/events.cc fuzz/main.cc fuzz/records.cc
  fuzz/safetensors.cc fuzz/scratch.cc fuzz/text.cc fuzz/tokenizer.cc)
target_include_directories(fuzz-targets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(fuzz-targets PRIVATE CLED_ROOT="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz-targets PRIVATE cled_cli_fleet cled_lab_runtime ZLIB::ZLIB)
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzzer $<TARGET_OBJECTS:fuzz-targets>)
  target_link_libraries(fuzzer PRIVATE fuzz-targets -fsanitize=fuzzer)
endif()

add_subdirectory(unit/lab)
