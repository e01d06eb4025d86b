# Every layer needs most of these headers, so they are compiled once.
file(CONFIGURE OUTPUT common_headers.cc CONTENT "")
add_library(cled_common_headers OBJECT ${PROJECT_BINARY_DIR}/common_headers.cc)
target_link_libraries(cled_common_headers PRIVATE fmt::fmt)
target_precompile_headers(cled_common_headers PRIVATE
  <algorithm> <array> <atomic> <charconv> <chrono> <cmath> <deque> <filesystem> <functional> <map>
  <memory> <mutex> <optional> <random> <set> <span> <string> <unordered_map> <vector> <fmt/format.h>)

# cled_layer(<folder under src> SOURCES <file>... USES <target>... LINKS <target>...)
#
# Makes the library cled_<folder>. Its include path holds a link to its own folder and nothing
# else, so a header of a layer that is not named under USES is not found. LINKS are private.
function(cled_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES;LINKS")
  string(REPLACE "/" "_" name ${folder})
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${folder} ${include_root}/${folder} SYMBOLIC)

  list(TRANSFORM layer_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/src/${folder}/)
  add_library(cled_${name} STATIC ${layer_SOURCES})
  target_include_directories(cled_${name} PUBLIC ${include_root} ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(cled_${name} PUBLIC cxx_std_20)
  target_link_libraries(cled_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LINKS} fmt::fmt)
  target_precompile_headers(cled_${name} REUSE_FROM cled_common_headers)
endfunction()

# cled_optimise_lightly(<target>...) is for layers that a profile does not show: they compile sooner.
function(cled_optimise_lightly)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

# cled_embed(<source> <folder> <file>...) lets <source> use CLED_EMBED on those files of the folder.
function(cled_embed source folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/${folder}/)
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS "${ARGN}"
    COMPILE_DEFINITIONS CLED_EMBED_FOLDER="${PROJECT_SOURCE_DIR}/${folder}/")
endfunction()

# cled_digest(<source> <macro> <file>) defines the first 64 bits of the file's SHA-256 for <source>,
# so that no program has to read a whole table when it starts. Call it after cled_embed.
function(cled_digest source macro file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(SHA256 ${PROJECT_SOURCE_DIR}/${file} digest)
  string(SUBSTRING ${digest} 0 16 digest)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${macro}=0x${digest})
endfunction()
