cled_layer(logs
  SOURCES
    account.cc answers.cc exchange.cc files.cc job.cc layouts.cc opening.cc parser.cc row_writer.cc
    rows.cc source.cc spans.cc stream.cc table.cc times.cc
  USES cled_records cled_wire LINKS ${LIBCSV} TBB::tbb)
# GCC 12 warns wrongly of private types in a unity build.
target_compile_options(cled_logs PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
