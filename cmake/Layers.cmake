add_library(halocline_options INTERFACE)
target_include_directories(halocline_options INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(halocline_options INTERFACE HALOCLINE_VERSION="${PROJECT_VERSION}")
# Contraction would let the reference evaluator and constant folding round differently from the kernels.
target_compile_options(halocline_options INTERFACE
  -ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
  $<$<BOOL:${HALOCLINE_WERROR}>:-Werror>)

set(halocline_layer_list ${PROJECT_BINARY_DIR}/layers.txt)
file(WRITE ${halocline_layer_list} "")

# Notes the layers that this folder may include, and returns their targets. Every layer may include the first
# three. tests/cli/test_layers.py holds the includes against these notes.
function(halocline_uses result name)
  set(uses ${ARGN})
  foreach(base math core support)
    if(TARGET halocline_${base})
      list(APPEND uses ${base})
    endif()
  endforeach()
  foreach(used IN LISTS uses)
    if(NOT TARGET halocline_${used})
      message(FATAL_ERROR "The layer ${name} cannot use ${used}, which is not below it")
    endif()
  endforeach()
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  file(APPEND ${halocline_layer_list} "${name};${folder};${uses}\n")
  list(TRANSFORM uses PREPEND halocline_)
  set(${result} ${uses} PARENT_SCOPE)
endfunction()

# One row of the table in docs/architecture.md. USES are the layers that it may include, and ALONE the
# libraries that it does not pass on. A COLD layer has no loop over a grid, and is optimised less to build sooner.
function(halocline_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "COLD" "" "SOURCES;USES;ALONE")
  halocline_uses(below ${name} ${layer_USES})
  if(layer_SOURCES)
    add_library(halocline_${name} STATIC ${layer_SOURCES})
    target_link_libraries(halocline_${name} PUBLIC halocline_options ${below} PRIVATE fmt::fmt ${layer_ALONE})
    target_compile_options(halocline_${name} PRIVATE $<$<AND:$<BOOL:${layer_COLD}>,$<CONFIG:Release>>:-O1>)
  else()
    add_library(halocline_${name} INTERFACE)
  endif()
endfunction()

# Adds to `target` a definition of `function`, declared in `header`, that maps each file's name to its text.
function(halocline_embed target header function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE paths)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${ARGN}" -DHEADER=${header}
            -DFUNCTION=${function} -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${paths} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    COMMENT "Embedding files for ${target}"
    VERBATIM)
  # Otherwise the command waits for all that `target` links, and so does the compiling of its sources.
  add_custom_target(${target}_embedded DEPENDS ${output})
  add_dependencies(${target} ${target}_embedded)
  target_sources(${target} PRIVATE ${output})
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
