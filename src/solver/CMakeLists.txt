halocline_layer(solver
  SOURCES benchmark.cpp cell_shares.cpp executor.cpp halo_exchange.cpp machine.cpp plan.cpp report.cpp run.cpp
          simulation.cpp timetable.cpp
  USES case kernels decomposition io
  ALONE nlohmann_json::nlohmann_json)
