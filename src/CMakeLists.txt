cled_layer(base SOURCES files.cc percent.cc utf8.cc USES fmt::fmt LINKS PkgConfig::utf8proc)

cled_layer(text
  SOURCES
    characters.cc json_strings.cc lexicon.cc pieces.cc scan.cc scripts.cc tagger.cc token_rules.cc
    tokenizer.cc
  USES cled_base LINKS PkgConfig::utf8proc)
cled_embed(text/lexicon.cc models lexicon.bin)
cled_digest(text/lexicon.cc CLED_DIGEST_OF_LEXICON models/lexicon.bin)
cled_embed(text/tagger.cc models tagger.bin)

cled_layer(features
  SOURCES
    channel_scanner.cc cues.cc encoding.cc extract.cc json_syntax.cc loop.cc marks.cc markup.cc
    paper/features.cc prompt.cc scanner.cc signals.cc special_tokens.cc tally.cc units/artifacts.cc
    units/context.cc units/repetition.cc units/shape.cc
  USES cled_text)

cled_layer(rules SOURCES exact_loop.cc novelty.cc rules.cc USES cled_text)

cled_layer(forest
  SOURCES bins.cc boost.cc boosted.cc fit_tree.cc floors.cc forest.cc grow.cc
  USES cled_base LINKS TBB::tbb)

cled_layer(detector
  SOURCES
    body.cc builtin.cc dependencies.cc detector.cc file.cc guard.cc reasons.cc stream.cc watch.cc
    window_reasons.cc
  USES cled_features cled_forest cled_rules LINKS ZLIB::ZLIB)
cled_embed(detector/builtin.cc models default.cled paper.cled)

# What a program that includes <cled/...> links.
add_library(cled_library SHARED
  c_api/c_api.cc $<TARGET_OBJECTS:cled_detector> $<TARGET_OBJECTS:cled_features>)
add_library(cled::cled ALIAS cled_library)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c_api/exports.map)
set_target_properties(cled_library PROPERTIES
  OUTPUT_NAME cled EXPORT_NAME cled VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
target_include_directories(cled_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(cled_library INTERFACE cxx_std_20)
target_link_libraries(cled_library PRIVATE cled_detector)
target_link_options(cled_library PRIVATE LINKER:--version-script=${exports})

if(CLED_LAB)
  add_subdirectory(lab)
endif()

cled_layer(records
  SOURCES
    decoder.cc json_document.cc line_reader.cc rapid_json.cc record.cc report_json.cc writer.cc
  USES cled_base PkgConfig::rapidjson
  LINKS BZip2::BZip2 LibLZMA::LibLZMA PkgConfig::zstd ZLIB::ZLIB)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(cled_records PUBLIC RAPIDJSON_SSE2)
endif()

# The layers below have no loops that gain from -O3, which takes longer to compile.
add_compile_options($<$<CONFIG:Release>:-O2>)

cled_layer(logs
  SOURCES
    account.cc answers.cc exchange.cc files.cc job.cc layouts.cc opening.cc parser.cc row_writer.cc
    rows.cc source.cc spans.cc stream.cc table.cc times.cc
  USES cled_records LINKS cled_proxy_wire ${LIBCSV} TBB::tbb)
# GCC 12 warns wrongly of private types in a unity build.
target_compile_options(cled_logs PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

cled_layer(training
  SOURCES calibration.cc dataset.cc evaluation.cc scores.cc split.cc train.cc windows.cc
  USES cled_detector cled_logs LINKS TBB::tbb)

cled_layer(lexicon_training SOURCES classes.cc counter.cc USES cled_text)
cled_layer(tagger_training SOURCES perceptron.cc treebank.cc USES cled_text cled_records)

cled_layer(health SOURCES monitor.cc onset.cc)
target_compile_options(cled_health PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

cled_layer(report
  SOURCES
    chart.cc episodes.cc examples.cc json.cc judged.cc markup.cc page.cc style.cc survey.cc
    timeline.cc words.cc
  USES cled_detector cled_logs LINKS cled_health)
cled_embed(report/style.cc src/report page.css)

add_subdirectory(proxy)

cled_layer(cli/common SOURCES console.cc program.cc USES cled_base CLI11::CLI11 LINKS TBB::tbb)
target_compile_definitions(cled_cli_common PRIVATE CLED_VERSION="${PROJECT_VERSION}")

cled_layer(cli/guard
  SOURCES
    calibrate.cc check.cc eval.cc features.cc options.cc report.cc reporting.cc sorting.cc train.cc
  USES cled_cli_common cled_report cled_training LINKS TBB::tbb)

add_subdirectory(cli/fleet)

add_executable(cled cli/cled.cc)
target_link_libraries(cled PRIVATE cled_cli_fleet cled_cli_guard)

cled_optimise_lightly(
  cled_cli_common cled_cli_fleet cled_cli_guard cled_proxy_policy cled_proxy_probe
  cled_proxy_server cled_proxy_telemetry cled_report cled_training)

add_executable(train-tagger EXCLUDE_FROM_ALL cli/train_tagger.cc)
target_link_libraries(train-tagger PRIVATE cled_cli_common cled_tagger_training)

add_executable(train-lexicon EXCLUDE_FROM_ALL cli/train_lexicon.cc)
target_link_libraries(train-lexicon PRIVATE cled_cli_common cled_lexicon_training cled_logs)
