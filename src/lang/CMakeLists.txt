halocline_layer(lang
  SOURCES boundary.cpp builder.cpp derivatives.cpp edges.cpp graph.cpp grid.cpp lower.cpp lower_calls.cpp ops.cpp
          program.cpp program_text.cpp reference.cpp schedule.cpp syntax.cpp tokens.cpp
  USES core)
