halocline_layer(transforms COLD
  SOURCES coefficients.cpp complete.cpp edges.cpp invariants.cpp partials.cpp patterns.cpp pipeline.cpp
          profiles.cpp sharing.cpp stages.cpp step_size.cpp symmetry.cpp variation.cpp
  USES ir)
