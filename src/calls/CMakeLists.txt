cled_layer(calls SOURCES dispatcher.cc head.cc USES cled_base Boost::url)
# GCC 12 warns wrongly of coroutine frames in a unity build.
target_compile_options(cled_calls PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
