cled_layer(base SOURCES files.cc percent.cc utf8.cc USES fmt::fmt LINKS PkgConfig::utf8proc)

cled_layer(text
  SOURCES
    characters.cc lexicon.cc pieces.cc scan.cc scripts.cc tagger.cc token_rules.cc tokenizer.cc
  USES cled_base LINKS PkgConfig::utf8proc)
cled_embed(text/lexicon.cc detectors lexicon.bin)
cled_embed(text/tagger.cc detectors tagger.bin)

cled_layer(features
  SOURCES
    artifacts.cc extract.cc json_syntax.cc ledger.cc prompt.cc repetition.cc scanner.cc
    scanner_levels.cc signals.cc table.cc tally.cc
  USES cled_text)

cled_layer(forest
  SOURCES bins.cc boost.cc boosted.cc fit_tree.cc floors.cc forest.cc grow.cc
  USES cled_base LINKS TBB::tbb)

cled_layer(detector
  SOURCES builtin.cc detector.cc file.cc guard.cc reasons.cc stream.cc watch.cc window_reasons.cc
  USES cled_features cled_forest LINKS ZLIB::ZLIB)
cled_embed(detector/builtin.cc detectors default.cled paper.cled)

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

cled_layer(records
  SOURCES
    json_document.cc json_fields.cc line_reader.cc rapid_json.cc record.cc report_json.cc stream.cc
    writer.cc
  USES cled_base PkgConfig::rapidjson LINKS TBB::tbb ZLIB::ZLIB)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_definitions(cled_records PUBLIC RAPIDJSON_SSE2)
endif()

cled_layer(training
  SOURCES calibration.cc dataset.cc evaluation.cc split.cc train.cc windows.cc
  USES cled_detector cled_records LINKS TBB::tbb)

cled_layer(lexicon_training SOURCES classes.cc counter.cc USES cled_text)
cled_layer(tagger_training SOURCES perceptron.cc treebank.cc USES cled_text cled_records)

cled_layer(proxy/wire
  SOURCES
    answer.cc chat.cc format.cc framer.cc messages.cc ollama.cc question.cc reading.cc responses.cc
  USES cled_detector cled_records)

cled_layer(proxy/http
  SOURCES call.cc client.cc inflater.cc message.cc parser.cc pool.cc socket.cc
  USES cled_base Boost::headers OpenSSL::SSL LINKS ZLIB::ZLIB)

# GCC 12 warns wrongly of coroutine frames in a unity build, and of std::string's own code.
target_compile_options(cled_proxy_http PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_compile_options(cled_proxy_wire PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

cled_layer(proxy/policy
  SOURCES budgets.cc bypass.cc fixed_outputs.cc health.cc recent.cc stock_replies.cc upstream.cc
  USES cled_proxy_http cled_proxy_wire)

cled_layer(proxy/telemetry
  SOURCES log.cc metrics.cc record_file.cc spool.cc
  USES cled_proxy_wire LINKS PkgConfig::prometheus)

cled_layer(proxy/server
  SOURCES
    account.cc attempt.cc exchange.cc own_routes.cc relay.cc request.cc server.cc session.cc
    state.cc worker.cc
  USES cled_proxy_policy cled_proxy_telemetry)
cled_embed(proxy/server/own_routes.cc src/proxy/server page.html)

cled_layer(cli/common SOURCES console.cc program.cc USES cled_base CLI11::CLI11 LINKS TBB::tbb)
target_compile_definitions(cled_cli_common PRIVATE CLED_VERSION="${PROJECT_VERSION}")

cled_layer(cli/guard
  SOURCES calibrate.cc check.cc eval.cc features.cc options.cc reporting.cc serve.cc train.cc
  USES cled_cli_common cled_proxy_server cled_training LINKS TBB::tbb)

add_executable(cled cli/cled.cc)
target_link_libraries(cled PRIVATE cled_cli_guard)

add_executable(train-tagger EXCLUDE_FROM_ALL cli/train_tagger.cc)
target_link_libraries(train-tagger PRIVATE cled_cli_common cled_tagger_training)

add_executable(train-lexicon EXCLUDE_FROM_ALL cli/train_lexicon.cc)
target_link_libraries(train-lexicon PRIVATE cled_cli_common cled_lexicon_training cled_records)

if(NOT CLED_LAB)
  return()
endif()

cled_layer(lab/runtime
  SOURCES
    checkpoint/digest.cc checkpoint/http.cc checkpoint/hub.cc checkpoint/json_file.cc
    checkpoint/safetensors.cc
    kernels/matrix.cc kernels/product.cc kernels/rows.cc
    model/attention.cc model/bart.cc model/forward.cc model/layers.cc model/llama.cc model/load.cc
    model/loader.cc model/t5.cc
    search/beams.cc search/choice.cc search/search.cc
    tokenizer/byte_pair.cc tokenizer/chat_template.cc tokenizer/regex.cc
    tokenizer/sentence_piece.cc tokenizer/tokenizer.cc tokenizer/unigram.cc
  USES cled_records nlohmann_json::nlohmann_json TBB::tbb
  LINKS CURL::libcurl OpenSSL::Crypto PkgConfig::highway PkgConfig::pcre2 PkgConfig::sentencepiece)

# Highway includes these again for each instruction set.
set_source_files_properties(lab/runtime/kernels/product.cc lab/runtime/kernels/rows.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

cled_layer(lab/faults
  SOURCES baseline.cc fault.cc memory.cc population.cc reach.cc trials.cc
  USES cled_lab_runtime)

cled_layer(lab/quality SOURCES quality.cc USES cled_lab_runtime)

cled_layer(lab/campaign
  SOURCES
    campaign.cc folder.cc generation.cc inputs.cc journal.cc manifest.cc merge.cc output.cc
    results.cc rounds.cc subject.cc
  USES cled_lab_faults cled_lab_quality LINKS ZLIB::ZLIB)

cled_layer(lab/study
  SOURCES
    classifiers.cc corpus.cc detection.cc estimate.cc experiments.cc fault_lists.cc findings.cc
    harm.cc kinds.cc outputs.cc performance.cc serving.cc
  USES cled_lab_campaign cled_training LINKS ${LIBLINEAR})

cled_layer(lab/report
  SOURCES figures.cc gnuplot.cc page.cc report.cc
  USES cled_lab_study LINKS OpenSSL::Crypto)
cled_embed(lab/report/page.cc src/lab/report page.html)

cled_layer(cli/lab
  SOURCES
    dataset.cc generate.cc inject.cc merge.cc options.cc score.cc study.cc tensors.cc tokenize.cc
    values.cc
  USES cled_cli_common cled_lab_report)

add_executable(cled-lab cli/cled_lab.cc)
target_link_libraries(cled-lab PRIVATE cled_cli_lab)
