cled_layer(records
  SOURCES
    decoder.cc json_document.cc line_reader.cc rapid_json.cc record.cc report_json.cc writer.cc
  USES cled_base PkgConfig::rapidjson
  LINKS BZip2::BZip2 LibLZMA::LibLZMA PkgConfig::zstd ZLIB::ZLIB)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(cled_records PUBLIC RAPIDJSON_SSE2)
endif()
