halocline_layer(schedule COLD
  SOURCES binding.cpp cost_model.cpp lists.cpp plan.cpp round.cpp timetable.cpp traffic.cpp
  USES ir case decomposition)
