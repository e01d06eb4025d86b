cled_layer(features
  SOURCES
    channel_scanner.cc cues.cc encoding.cc extract.cc identifiers.cc json_syntax.cc loop.cc marks.cc
    markup.cc paper/features.cc prompt.cc scanner.cc signals.cc slips.cc special_tokens.cc speech.cc
    tags.cc units/artifacts.cc units/context.cc units/repetition.cc units/scripts.cc units/shape.cc
    units/signs.cc units/syntax.cc vector_scan.cc
  USES cled_text)
# Its headers alone.
target_include_directories(cled_features SYSTEM PRIVATE ${highway_INCLUDE_DIRS})
# Highway includes it again for each instruction set.
set_source_files_properties(vector_scan.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
