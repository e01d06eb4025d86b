add_executable(guard-example guard.cc)
target_link_libraries(guard-example PRIVATE cled::cled)
