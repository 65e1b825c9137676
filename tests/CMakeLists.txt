find_package(Catch2 REQUIRED)

add_library(test_cases OBJECT
  support/cases.cpp support/cluster_memory.cpp support/dice.cpp support/emulated_gpu.cpp support/fibers.cpp
  support/main.cpp support/random_case.cpp support/random_scheme.cpp support/trials.cpp
  api/solver_test.cpp case/case_test.cpp case/stability_test.cpp case/traps_test.cpp convolve/filter_test.cpp
  core/accumulator_test.cpp decomposition/halo_test.cpp decomposition/stretches_test.cpp
  formats/number_table_test.cpp frontend/equations_test.cpp frontend/expansion_test.cpp
  frontend/meaning_test.cpp frontend/points_test.cpp math/composed_test.cpp
  kernels/emulator_test.cpp kernels/kernels_test.cpp kernels/parameters_test.cpp math/math_test.cpp
  runtime/program_shapes_test.cpp runtime/replay_test.cpp scaling/analysis_test.cpp schedule/plan_test.cpp
  solver/analytic_test.cpp solver/coefficients_test.cpp solver/deadline_test.cpp solver/same_bits_test.cpp
  solver/schemes_test.cpp solver/solve_test.cpp solver/walls_test.cpp)
target_link_libraries(test_cases PUBLIC halocline_api halocline_tuning halocline_scaling Catch2::Catch2 fmt::fmt)
target_compile_definitions(test_cases PRIVATE HALOCLINE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves takes longer than it saves.
target_compile_options(test_cases PRIVATE $<$<CONFIG:Release>:-Og>)
# The emulated GPU is the exception. It also switches stacks, which a shadow stack would forbid.
set_source_files_properties(support/fibers.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fcf-protection=none")
add_executable(halocline_tests)
target_link_libraries(halocline_tests PRIVATE test_cases halocline_api)

set(test_environment
  HALOCLINE=$<TARGET_FILE:halocline> HALOCLINE_CACHE=${PROJECT_BINARY_DIR}/kernel-cache
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_pml=ob1  # which saves each launch 0.2 s of looking for a network
  HALOCLINE_TEST_MPIEXEC=${MPIEXEC_EXECUTABLE})
execute_process(COMMAND ${MPIEXEC_EXECUTABLE} --version OUTPUT_VARIABLE launcher_version ERROR_QUIET)
if(launcher_version MATCHES HYDRA)
  list(APPEND test_environment LD_PRELOAD=$<TARGET_FILE:stand_in_yield>)
else()
  set(oversubscribe --oversubscribe)
endif()

function(halocline_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" SKIP_RETURN_CODE 77 TIMEOUT 7200)
endfunction()

halocline_test(unit halocline_tests)
foreach(tag threads emulated nvrtc gpu gpu-analytic gpu-filters gpu-huge)
  halocline_test(${tag} halocline_tests [${tag}])
endforeach()
foreach(tag ranks emulated-ranks gpu-ranks nccl)
  halocline_test(${tag} ${MPIEXEC_EXECUTABLE} ${oversubscribe} -np 9 $<TARGET_FILE:halocline_tests> [${tag}])
endforeach()

# Debian's Python modules belong to its own interpreter, which need not be the first on the PATH.
function(halocline_has_test_modules result python)
  execute_process(COMMAND ${python} -c "import h5netcdf, netCDF4, PIL, pytest, scipy, tifffile, xarray, xdist" RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(HALOCLINE_PYTHON python3 HINTS /usr/bin VALIDATOR halocline_has_test_modules)
if(HALOCLINE_PYTHON)
  halocline_test(cli ${HALOCLINE_PYTHON} -B -m pytest -q -rs -n 3 -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli)
else()
  halocline_test(cli sh -c "echo 'skipped: no python3 has all the modules that docs/building.md lists' && exit 77")
endif()

if(HALOCLINE_PYTHON_MODULE)
  halocline_test(python ${Python_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES COST 100)
  set_tests_properties(cli python PROPERTIES
    ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_prepend:${PROJECT_BINARY_DIR}/python)
endif()

if(HALOCLINE_SANITIZED_TESTS)
  include(Sanitized.cmake)
endif()
add_subdirectory(fuzz)
add_subdirectory(stand_ins)
# The long tests start first, so that none is left to run alone at the end.
set_tests_properties(cli PROPERTIES COST 1000)
set_tests_properties(threads emulated PROPERTIES COST 100)
set_tests_properties(ranks PROPERTIES COST 50)

# The tests build it against the installed package. This is for the compiler's warnings, and the linter.
add_library(thermostat OBJECT ../examples/coupling/thermostat.cpp)
target_link_libraries(thermostat PRIVATE halocline_options MPI::MPI_CXX)
