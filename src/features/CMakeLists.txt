cled_layer(features
  SOURCES
    channel_scanner.cc cues.cc encoding.cc extract.cc json_syntax.cc loop.cc marks.cc markup.cc
    paper/features.cc prompt.cc scanner.cc signals.cc special_tokens.cc tally.cc units/artifacts.cc
    units/context.cc units/repetition.cc units/shape.cc
  USES cled_text)
