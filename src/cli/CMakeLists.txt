add_executable(halocline
  arguments.cpp bench.cpp check.cpp console.cpp convolve.cpp diff.cpp flag_values.cpp info.cpp main.cpp progress.cpp
  predict.cpp run.cpp scale.cpp scaled_case.cpp submit.cpp)
target_link_libraries(halocline PRIVATE halocline_scaling halocline_slurm halocline_solver CLI11::CLI11 fmt::fmt)
halocline_embed(halocline cli/commands.hpp halocline::cli::embedded_cases
  bench/box2d.toml bench/box3d.toml bench/small2d.toml bench/star2d.toml bench/star3d.toml bench/wave3d.toml)
