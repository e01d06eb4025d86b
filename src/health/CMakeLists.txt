cled_layer(health SOURCES monitor.cc onset.cc)
target_compile_options(cled_health PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
