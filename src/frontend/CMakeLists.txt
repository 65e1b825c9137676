halocline_layer(frontend COLD
  SOURCES boundary_tables.cpp builder.cpp derivatives.cpp draft.cpp equations.cpp krylov.cpp linear.cpp lower.cpp
          lower_calls.cpp operator_shape.cpp placement.cpp repeat.cpp solve.cpp solve_writer.cpp stage_writer.cpp
          syntax.cpp table.cpp tokens.cpp
  USES ir)
