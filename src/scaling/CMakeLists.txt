halocline_layer(scaling COLD
  SOURCES analysis.cpp charts.cpp fits.cpp page.cpp projection_files.cpp report_files.cpp sacct.cpp study_files.cpp
          study_runs.cpp table.cpp timings_csv.cpp verdict.cpp
  USES draw
  ALONE Eigen3::Eigen nlohmann_json::nlohmann_json)
