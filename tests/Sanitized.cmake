# A short pass of the address and undefined-behaviour sanitizers. The layers that index memory or parse files
# are compiled a second time, and a program that links those objects takes the rest from the usual build.
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_library(sanitized_layers INTERFACE)
target_link_options(sanitized_layers INTERFACE ${sanitizers})
foreach(name core support ir transforms frontend decomposition schedule kernels formats runtime)
  set(layer halocline_${name})
  get_target_property(folder ${layer} SOURCE_DIR)
  get_target_property(sources ${layer} SOURCES)
  list(FILTER sources EXCLUDE REGEX embedded)
  list(TRANSFORM sources PREPEND ${folder}/)
  add_library(sanitized_${name} OBJECT ${sources})
  set_target_properties(sanitized_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(sanitized_${name} SYSTEM PRIVATE $<TARGET_PROPERTY:${layer},INCLUDE_DIRECTORIES>)
  target_compile_definitions(sanitized_${name} PRIVATE $<TARGET_PROPERTY:${layer},COMPILE_DEFINITIONS> _GLIBCXX_ASSERTIONS)
  # The checks of pointers that are left out are slow to compile.
  target_compile_options(sanitized_${name} PRIVATE -Og -ffp-contract=off -Wno-psabi ${sanitizers}
    -fno-sanitize=vptr,null,alignment,pointer-overflow,object-size)
  target_sources(sanitized_layers INTERFACE $<TARGET_OBJECTS:sanitized_${name}>)
endforeach()

add_executable(halocline_tests_sanitized)
target_link_libraries(halocline_tests_sanitized PRIVATE sanitized_layers test_cases halocline_api)
halocline_test(sanitized-unit halocline_tests_sanitized)
halocline_test(sanitized-threads halocline_tests_sanitized [threads]~[long])
# Open MPI has many leaks of its own.
set_property(TEST sanitized-unit sanitized-threads APPEND PROPERTY ENVIRONMENT
  ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 OMP_WAIT_POLICY=passive HALOCLINE_TEST_SEEDS=1,2
  HALOCLINE_CXX=${CMAKE_CURRENT_SOURCE_DIR}/support/sanitizing-c++)
set_tests_properties(sanitized-unit sanitized-threads PROPERTIES COST 100)
