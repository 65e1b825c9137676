halocline_layer(solver
  SOURCES case_readers.cpp deadline.cpp given_arrays.cpp growth_watch.cpp open_case.cpp output_size.cpp
          recorder.cpp report.cpp resume.cpp run.cpp simulation.cpp simulation_state.cpp simulation_steps.cpp
          staging.cpp step_sizer.cpp time_loop.cpp view_sampler.cpp
  USES ir case device decomposition schedule kernels formats results runtime
  ALONE nlohmann_json::nlohmann_json)
