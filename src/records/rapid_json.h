#pragma once

// RapidJSON 1.1's vector code takes the control characters 0x1A to 0x1F for plain ones, so the
// parser is never shown one, and the writer is of a type that has no vector code.
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <string>
#include <string_view>

// How this layer calls RapidJSON.
namespace cled::records {

using JsonWriter = rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                     rapidjson::CrtAllocator, rapidjson::kWriteNanAndInfFlag>;

// Begins `buffer` with a copy of `json` that RapidJSON reads safely, quickly and with garbled
// strings, and gives its size.
std::size_t prepare_json(std::string_view json, std::string& buffer);
std::size_t offset_before_preparing(std::string_view json, std::size_t offset);

// The handler's strings point into `buffer`, and it gets numbers as they were written.
template <typename Handler>
rapidjson::ParseResult parse_json(std::string_view json, std::string& buffer, Handler& handler) {
  constexpr unsigned kFlags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag;
  const std::size_t size = prepare_json(json, buffer);
  rapidjson::InsituStringStream stream(buffer.data());
  rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
  // The parser takes a zero byte for the end.
  if (result && stream.Tell() != size)
    result.Set(rapidjson::kParseErrorDocumentRootNotSingular, stream.Tell());
  if (!result) result.Set(result.Code(), offset_before_preparing(json, result.Offset()));
  return result;
}

// "not valid JSON at byte 7 (...)".
std::string syntax_problem(const rapidjson::ParseResult& result);

}  // namespace cled::records
