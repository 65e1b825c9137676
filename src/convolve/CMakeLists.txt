halocline_layer(convolve
  SOURCES budget.cpp chunk_plan.cpp convolution.cpp cutting.cpp filter.cpp filter_stream.cpp gaussian_line.cpp
          journey.cpp method.cpp presets.cpp recipe.cpp recipe_runner.cpp scratch_array.cpp volume_groups.cpp
  USES ir device decomposition kernels hdf5 formats runtime)
