cled_layer(cli/common SOURCES console.cc program.cc USES cled_base CLI11::CLI11 LINKS TBB::tbb)
target_compile_definitions(cled_cli_common PRIVATE CLED_VERSION="${PROJECT_VERSION}")
