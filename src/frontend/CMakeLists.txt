halocline_layer(frontend COLD
  SOURCES boundary_tables.cpp builder.cpp composed.cpp derivatives.cpp draft.cpp equations.cpp expand.cpp
          expand_calls.cpp expand_statements.cpp krylov.cpp linear.cpp lower.cpp lower_calls.cpp noise.cpp
          operator_shape.cpp placement.cpp repeat.cpp separable.cpp solve.cpp solve_writer.cpp
          source_traces.cpp stage_writer.cpp symbolic.cpp syntax.cpp table.cpp tokens.cpp wall_polynomial.cpp
          walls.cpp
  USES ir)
