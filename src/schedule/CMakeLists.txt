halocline_layer(schedule COLD
  SOURCES binding.cpp clock.cpp cost_model.cpp flow.cpp levels.cpp lists.cpp memory.cpp plan.cpp round.cpp
          timetable.cpp traffic.cpp unroll.cpp
  USES ir case decomposition)
