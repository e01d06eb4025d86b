cmake_minimum_required(VERSION 3.25)
project(cled-examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(cled 0.1 REQUIRED)
endif()

add_executable(guard-example guard.cc)
target_link_libraries(guard-example PRIVATE cled::cled)

add_executable(stream-example stream.c)
target_link_libraries(stream-example PRIVATE cled::cled)
