halocline_layer(core
  SOURCES box.cpp checksum.cpp error.cpp fit.cpp layout.cpp region.cpp slab.cpp accumulator.cpp)
