halocline_layer(frontend COLD
  SOURCES boundary_tables.cpp builder.cpp derivatives.cpp draft.cpp equations.cpp lower.cpp lower_calls.cpp
          placement.cpp stage_writer.cpp syntax.cpp table.cpp tokens.cpp
  USES ir)
