halocline_uses(below cli ir transforms case device decomposition schedule kernels formats results runtime solver convolve tuning
  api draw plot scaling slurm)
add_executable(halocline
  arguments.cpp assumed_machine.cpp bench.cpp check.cpp command_flags.cpp completion.cpp console.cpp convolve.cpp
  diff.cpp file_summary.cpp filter_axes.cpp filter_chain.cpp filter_flags.cpp flag_values.cpp flags.cpp info.cpp
  init.cpp main.cpp plot.cpp predict.cpp progress.cpp run.cpp scale.cpp scaled_case.cpp self_test.cpp
  study_launcher.cpp submit.cpp)
target_link_libraries(halocline PRIVATE ${below} CLI11::CLI11 fmt::fmt)
target_compile_options(halocline PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(halocline PRIVATE HALOCLINE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

file(GLOB cases RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/*.toml ${PROJECT_SOURCE_DIR}/examples/*.toml)
halocline_embed(halocline cli/commands.hpp halocline::cli::embedded_cases ${cases})
