cled_layer(wire
  SOURCES
    as_chat.cc chat.cc chat_writer.cc event.cc format.cc framer.cc llama.cc messages.cc
    messages_writer.cc ollama.cc question.cc responses.cc responses_writer.cc writer.cc
  USES cled_records)
# GCC 12 warns wrongly of std::string's own code.
target_compile_options(cled_wire PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
