halocline_layer(tuning COLD
  SOURCES benchmark.cpp named_filters.cpp step_model.cpp tuner.cpp work_text.cpp
  USES ir case device decomposition schedule kernels runtime solver convolve)
