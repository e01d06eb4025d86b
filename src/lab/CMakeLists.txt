cled_layer(lab/runtime
  SOURCES
    checkpoint/digest.cc checkpoint/http.cc checkpoint/hub.cc checkpoint/json_file.cc
    checkpoint/safetensors.cc
    jinja/expression.cc jinja/lexer.cc jinja/template.cc jinja/values.cc
    kernels/matrix.cc kernels/product.cc kernels/rows.cc kernels/storage.cc
    model/attention.cc model/bart.cc model/cache_damage.cc model/forward.cc model/layers.cc model/llama.cc model/load.cc
    model/loader.cc model/t5.cc
    search/beams.cc search/choice.cc search/search.cc
    tokenizer/byte_pair.cc tokenizer/chat_template.cc tokenizer/merges.cc tokenizer/metaspace.cc
    tokenizer/regex.cc tokenizer/sentence_piece.cc tokenizer/tokenizer.cc tokenizer/unigram.cc
  USES cled_records nlohmann_json::nlohmann_json TBB::tbb
  LINKS CURL::libcurl OpenSSL::Crypto PkgConfig::highway PkgConfig::pcre2 PkgConfig::sentencepiece
    PkgConfig::utf8proc)

# Highway includes these again for each instruction set.
set_source_files_properties(runtime/kernels/product.cc runtime/kernels/rows.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

cled_layer(lab/faults
  SOURCES
    baseline.cc bit_errors.cc deployment.cc fault.cc flip.cc memory.cc negligible.cc population.cc
    reach.cc retrace.cc targets.cc trials.cc weight_bits.cc
  USES cled_lab_runtime LINKS ZLIB::ZLIB)

cled_layer(lab/quality SOURCES quality.cc USES cled_lab_runtime)

cled_layer(lab/campaign
  SOURCES
    campaign.cc folder.cc generation.cc inputs.cc journal.cc manifest.cc merge.cc output.cc
    paper_layout.cc reply.cc results.cc rounds.cc subject.cc upgrade.cc
  USES cled_lab_faults cled_lab_quality LINKS ZLIB::ZLIB)

cled_layer(lab/study
  SOURCES
    classifiers.cc corpus.cc detection.cc estimate.cc experiments.cc fault_lists.cc findings.cc
    harm.cc held_out.cc kinds.cc outputs.cc performance.cc protocols.cc rivals.cc serving.cc
    signals.cc windows.cc
  USES cled_lab_campaign cled_training cled_verify LINKS ${LIBLINEAR})

cled_layer(lab/report
  SOURCES cells.cc detector_sections.cc fault_sections.cc figures.cc page.cc report.cc
  USES cled_lab_study cled_page)
cled_optimise_lightly(cled_lab_report)

cled_layer(cli/lab
  SOURCES
    dataset.cc generate.cc inject.cc merge.cc options.cc score.cc study.cc tensors.cc tokenize.cc
    values.cc
  USES cled_cli_common cled_lab_report)

add_executable(cled-lab ../cli/cled_lab.cc)
target_link_libraries(cled-lab PRIVATE cled_cli_lab)
