halocline_layer(ir
  SOURCES boundary.cpp factors.cpp graph.cpp grid.cpp ops.cpp points.cpp program.cpp program_text.cpp
          reference.cpp weighted_sum.cpp weights.cpp)
